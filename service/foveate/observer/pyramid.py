"""Moving planes between bins. The last two axes are rows and columns."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Stack = TypeVar("Stack", bound=NDArray[Any])


def grow(planes: Stack, factor: int = 2) -> Stack:
    """Repeat each value over a square. A factor of 1 gives the array itself."""
    if factor == 1:
        return planes
    *channels, rows, columns = planes.shape
    squares = np.empty((*channels, rows, factor, columns, factor), planes.dtype)
    for offset in range(factor):  # several times faster than repeat along the last axis
        squares[..., 0, :, offset] = planes
    for plane in squares.reshape(-1, rows, factor, columns * factor):
        plane[:, 1:] = plane[:, :1]  # a plane at a time, since NumPy copies what overlaps first
    return cast(Stack, squares.reshape(*channels, rows * factor, columns * factor))
