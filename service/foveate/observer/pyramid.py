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
    return cast(Stack, _widen(planes, factor).repeat(factor, -2))


def _widen(planes: NDArray[Any], factor: int) -> NDArray[Any]:
    """Repeat along rows. Where a word holds the copies, one product makes them all at once."""
    size = planes.itemsize
    if size * factor not in _WORDS:
        return planes.repeat(factor, -1)
    words = planes.view(_WORDS[size]).astype(_WORDS[size * factor], "C")
    words *= sum(1 << 8 * size * copy for copy in range(factor))
    return words.view(planes.dtype)
