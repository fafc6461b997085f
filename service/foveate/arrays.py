"""The arrays that the loop passes round, each with its shape, type and range."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Picture = NDArray[np.uint8]
"""H×W×3 sRGB, 0 to 255: a scene, or a reconstruction of one."""

type Samples = NDArray[np.uint8]
"""N×3 sRGB, 0 to 255: what leaves the camera, in the order that the readout gives."""

type Levels = NDArray[np.float32]
"""N×3 grey levels, 0 to 255: samples before noise and rounding."""

type Planes = NDArray[np.float32]
"""Channels × rows × columns, over the scene's cells at some bin."""

Colour = tuple[float, float, float]
"""Red, green and blue, 0 to 1. No `type` statement, since typer cannot see through one."""

type Mask = NDArray[np.bool_]
"""Rows × columns, or a stack of such planes."""


def is_grey(colours: Picture | Samples) -> bool:
    """Whether red, green and blue are equal everywhere."""
    parts = (colours[band] for band in bands(len(colours), colours[:1].size))
    return all(np.array_equal(part[..., 0], part[..., n]) for part in parts for n in (1, 2))


_BAND = 1 << 17
"""The values that are worked on at a time. They fit in a processor's cache."""


def bands(rows: int, values: float) -> Iterator[slice]:
    """Slices of `rows` rows, each of this many `values`, so that no temporary array is large."""
    step = max(int(_BAND // max(values, 1)), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


_MOST = 1 << 18
"""The most multiplications that OpenBLAS does without waking threads, which spin on every core."""


def batches(count: int, multiplications: int) -> Iterator[slice]:
    """Slices of `count` vectors, each small enough to be multiplied on the caller's thread."""
    step = max(_MOST // multiplications, 1)
    return (slice(start, start + step) for start in range(0, count, step))
