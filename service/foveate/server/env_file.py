"""Settings in a file of FOVEATE_* variables, as Docker, Compose and systemd take."""

import io
import os
from pathlib import Path

from dotenv.parser import parse_stream

from foveate.errors import OptionError
from foveate.server.settings import PREFIX, Settings
from foveate.text import read_text


def read_env_file(path: Path) -> dict[str, str]:
    """The settings in the file that no variable overrides. Other programs' lines are passed over.

    dotenv's own reader only logs a line that it cannot parse, and that line could be the API key.
    """
    found: dict[str, str] = {}
    for line in parse_stream(io.StringIO(read_text(path), newline=None)):
        text, variable = line.original.string, (line.key or "").upper()
        number = line.original.line + text[: -len(text.lstrip())].count("\n")
        if line.error or (variable and line.value is None):
            raise OptionError(f"{path}, line {number}: expected NAME=VALUE")
        if PREFIX in variable:
            if variable.removeprefix(PREFIX).lower() not in Settings.model_fields:
                raise OptionError(f"{path}, line {number}: {line.key!r:.60} is not a setting")
            found[variable] = line.value or ""
    if not found:
        raise OptionError(f"{path} holds no settings; expected lines such as {PREFIX}PORT=8000")
    return {
        variable.removeprefix(PREFIX).lower(): value
        for variable, value in found.items()
        if value and not os.environ.get(variable)
    }
