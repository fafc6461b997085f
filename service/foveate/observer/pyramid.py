"""Moving planes between bins. The last two axes are rows and columns."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Stack = TypeVar("Stack", bound=NDArray[Any])


def grow(planes: Stack, factor: int = 2) -> Stack:
    """Repeat each value over a square. A factor of 1 gives the array itself."""
    if factor == 1:
        return planes
    wide = np.empty((*planes.shape, factor), planes.dtype)
    for offset in range(factor):  # several times faster than repeat along the last axis
        wide[..., offset] = planes
    grown: Stack = wide.reshape(*planes.shape[:-1], -1).repeat(factor, -2)  # type: ignore[assignment]
    return grown
