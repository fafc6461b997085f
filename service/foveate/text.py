"""Reading the text files that people write: labels, class names and settings."""

from pathlib import Path

import charset_normalizer

from foveate.errors import TextError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The file's text, as an editor, a spreadsheet or PowerShell may have saved it."""
    try:
        match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise TextError(f"cannot open {path}: {error.strerror}") from error
    if match is None:
        raise TextError(f"{path} is not text; save it as plain text or CSV, in UTF-8")
    return str(match)
