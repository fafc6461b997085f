"""Moving planes between bins. The last two axes are rows and columns."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Stack = TypeVar("Stack", bound=NDArray[Any])

_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def grow(planes: Stack, factor: int = 2) -> Stack:
    """Repeat each value over a square. A factor of 1 gives the array itself."""
    if factor == 1:
        return planes
    size = planes.itemsize
    if size * factor not in _WORDS:
        return cast(Stack, planes.repeat(factor, -1).repeat(factor, -2))
    # One word holds a row of the square, and one product fills it: twice as fast as `repeat`.
    *channels, rows, columns = planes.shape
    word = _WORDS[size * factor]
    squares = np.empty((*channels, rows, factor, columns), word)
    squares[:] = planes.view(_WORDS[size])[..., None, :]
    squares *= word(sum(1 << 8 * size * copy for copy in range(factor)))
    return cast(Stack, squares.view(planes.dtype).reshape(*channels, rows * factor, -1))
