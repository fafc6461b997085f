"""Bare raw mosaics: linear light behind a Bayer filter, one sample a pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.errors import ImageError
from foveate.light import SRGB, demosaic, to_bytes

type Mosaic = NDArray[np.uint16]
"""H×W samples of light, from 0 for black to `WHITE`."""

WHITE = 65535
_BAND = 64
"""The rows that are developed at a time, so that the floats take little memory. It is even."""
_REACH = 2
"""How far `demosaic` looks from a pixel."""


def is_scene(source: Any) -> bool:
    """Whether it is as the reader gives it. A run may read its scene again, with its options."""
    return isinstance(source, np.ndarray) and source.shape[2:] == (3,) and source.dtype == np.uint8


def develop(mosaic: Mosaic, pattern: str) -> Picture:
    """The scene in sRGB. `pattern` names the colours of the top left 2×2 pixels, row by row."""
    if min(mosaic.shape) < 2:
        raise ImageError(f"a raw mosaic has at least 2×2 pixels, but its shape is {mosaic.shape}")
    # A mirrored row or column before the first makes any pattern RGGB.
    down, left = divmod(pattern.upper().index("R"), 2)
    above = _REACH + down
    padded = np.pad(mosaic, ((above, _REACH), (left, 0)), "reflect")
    scene = np.empty((*mosaic.shape, 3), np.uint8)
    for top in range(0, len(scene), _BAND):
        light = demosaic(padded[top : top + above + _BAND + _REACH])[above:-_REACH, left:]
        scene[top : top + _BAND] = to_bytes(SRGB.encode(light * np.float32(255 / WHITE)))
    return scene
