"""Moving planes between bins. The last two axes are rows and columns."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def grow[Stack: NDArray[Any]](planes: Stack, factor: int = 2) -> Stack:
    """Repeat each value over a square. A factor of 1 gives the array itself.

    NumPy's own `repeat` takes twice as long, and stops every other thread meanwhile.
    """
    if factor == 1:
        return planes
    *channels, rows, columns = planes.shape
    size = planes.itemsize
    squares: NDArray[Any]
    if word := _WORDS.get(size * factor):  # one word holds a row of the square: a product fills it
        squares = np.empty((*channels, rows, factor, columns), word)
        squares[:] = planes.view(_WORDS[size])[..., None, :]
        squares *= word(sum(1 << 8 * size * copy for copy in range(factor)))
    elif factor % 4 == 0:
        return grow(grow(planes, factor // 2))
    else:
        squares = np.empty((*channels, rows, factor, columns, factor), planes.dtype)
        squares[:] = planes[..., None, :, None]
    return cast(Stack, squares.view(planes.dtype).reshape(*channels, rows * factor, -1))
