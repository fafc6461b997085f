"""Settings in a file of FOVEATE_* variables, as Docker, Compose and systemd take."""

import io
import os
from pathlib import Path

from dotenv.parser import parse_stream

from foveate.errors import OptionError
from foveate.files import read_text
from foveate.server.settings import PREFIX, is_setting


def read_env_file(path: Path) -> dict[str, str]:
    """The settings in the file that no variable overrides. Other programs' lines are ignored.

    pydantic-settings' own reader would leave the server open: it ignores a missing file, and a
    line that it cannot parse or that has no `=`. It also rewrites a key that holds `${…}`, and
    fails on UTF-16 and Windows-1252. `tests/server/test_settings.py` has each case.
    """
    found: dict[str, str] = {}
    lines = list(parse_stream(io.StringIO(read_text(path), newline=None)))
    for line in lines:
        text, variable, value = line.original.string, line.key or "", line.value or ""
        number = line.original.line + text[: -len(text.lstrip())].count("\n")
        if line.error or (variable and line.value is None):
            raise OptionError(f"{path}, line {number}: expected NAME=VALUE")
        try:
            if is_setting(variable, value):
                found[variable.upper()] = value
        except OptionError as error:
            raise OptionError(f"{path}, line {number}: {error}") from None
    if not any(PREFIX in (line.key or "").upper() for line in lines):
        raise OptionError(f"{path} holds no settings; expected lines such as {PREFIX}PORT=8000")
    overridden = {name.upper() for name, value in os.environ.items() if is_setting(name, value)}
    return {
        variable.removeprefix(PREFIX).lower(): value
        for variable, value in found.items()
        if variable not in overridden
    }
