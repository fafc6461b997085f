"""Pillow, imported a second time under a name of our own.

Pillow's settings are globals of its modules, and a host program may change them: with
`LOAD_TRUNCATED_IMAGES` a cut file passes as whole. This copy has its own globals, so the host
cannot change our results, and we change nothing of the host's, in any thread.
"""

import sys
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

import PIL.Image

_NAME = "PIL_foveate"

_spec: Any = spec_from_file_location(_NAME, PIL.__file__, submodule_search_locations=PIL.__path__)
sys.modules[_NAME] = module_from_spec(_spec)
sys.modules[f"{_NAME}._imaging"] = import_module("PIL._imaging")  # it has no such settings
_spec.loader.exec_module(sys.modules[_NAME])


@cache
def module(name: str) -> Any:
    return import_module(f"{_NAME}.{name}")


IMAGE_TYPES = PIL.Image.Image, module("Image").Image


def allow_pixels(count: int) -> None:
    """Raise Pillow's own limit to ours. It is never lowered, as other threads may rely on it."""
    module("Image").MAX_IMAGE_PIXELS = max(module("Image").MAX_IMAGE_PIXELS, count)
