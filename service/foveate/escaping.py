"""Making a user's text, such as a file's name, harmless in a terminal and in a spreadsheet."""

import re
from urllib.parse import quote

_CONTROLS = r"\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
"""Control codes, line breaks, changes of writing direction, and a name's bytes that are no text."""
_CELL_BREAK = re.compile(rf"[{_CONTROLS};|]|(?<=[\s,:])=|%(?=[0-9A-Fa-f]{{2}})")
"""Characters that a spreadsheet may take as separators, and text that looks percent-encoded."""
_FORMULA_START = re.compile(r"""[-=+@\uff0d\uff1d\uff0b\uff20\s"']""")
"""Characters that start a formula, full-width ones too, and leading ones that may be ignored."""


def for_terminal(text: str) -> str:
    """The text on one line, with control characters written as in Python."""
    return re.sub(f"[{_CONTROLS}]", lambda found: ascii(found[0])[1:-1], text)


def for_spreadsheet(name: str) -> str:
    """A file's name as a CSV cell that is never a formula. `unquote` gives a path to the file."""
    name = _CELL_BREAK.sub(lambda found: quote(found[0], errors="surrogateescape"), name)
    return f"./{name}" if _FORMULA_START.match(name) else name
