"""Loading the packages that register sensors and presets of their own."""

import importlib
from functools import cache

from foveate.errors import OptionError

ENTRY_POINTS = "foveate.plugins"


def load_plugin(module: str) -> None:
    try:
        importlib.import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise OptionError(f"cannot import the plugin {module!r}: {error}") from error


@cache
def load_installed_plugins() -> None:
    """Import each module that an installed package lists among its entry points."""
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    for entry in entry_points(group=ENTRY_POINTS):
        load_plugin(entry.module)
