"""Sliding-window sums: correlation by the FFT, and box sums by a summed-area table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Map = NDArray[np.floating[Any]]
"""Rows × columns of real numbers, or a stack of such planes."""


class Correlator:
    """Σ kernel · window, for every window that lies wholly within a plane of `shape`."""

    def __init__(self, kernel: Map, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._spectrum = np.fft.rfft2(kernel, shape).conj()
        self._rows, self._columns = shape[0] - kernel.shape[0] + 1, shape[1] - kernel.shape[1] + 1

    def __call__(self, planes: Map) -> Map:
        # Scaled on the way in, as NumPy then stays in the planes' own precision.
        spectrum = np.fft.rfft2(planes, norm="ortho") * self._spectrum
        sums = np.fft.irfft2(spectrum, self._shape, norm="ortho")
        return sums[..., : self._rows, : self._columns]


def fast_length(side: int) -> int:
    """A length of at least `side` with no large prime factor, so that its FFT is fast."""
    step = 1 << max(side.bit_length() - 4, 0)
    return -(-side // step) * step


def window_sums(planes: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """The sum of every window of this size, from a summed-area table."""
    table = np.zeros((*planes.shape[:-2], planes.shape[-2] + 1, planes.shape[-1] + 1), planes.dtype)
    planes.cumsum(-1, planes.dtype).cumsum(-2, planes.dtype, table[..., 1:, 1:])
    strips = table[..., height:, :] - table[..., :-height, :]
    return np.asarray(strips[..., width:] - strips[..., :-width])


def peak(plane: NDArray[Any]) -> tuple[int, int]:
    """The row and column of the largest value."""
    return divmod(int(plane.argmax()), int(plane.shape[1]))
