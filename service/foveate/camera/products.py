"""Matrix products that stay on the caller's thread."""

import numpy as np
from numpy.typing import NDArray

_MOST = 1 << 18
"""Past so many multiplications OpenBLAS wakes its threads, which then spin on every core."""


def product(
    tall: NDArray[np.float32], weights: NDArray[np.float32], out: NDArray[np.float32]
) -> None:
    """`out = tall @ weights`, a few rows at a time."""
    step = max(_MOST // weights.size, 1)
    for start in range(0, len(tall), step):
        np.matmul(tall[start : start + step], weights, out=out[start : start + step])
