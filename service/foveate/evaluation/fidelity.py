"""How close a picture is to its scene."""

import math

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture

_WINDOW = 7
_STRIP = 2**16
"""The pixels that SSIM takes at once, which bounds its memory."""
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def mse(picture: Picture, scene: Picture) -> float:
    return float(np.square(picture.astype(np.float32) - scene).mean(dtype=np.float64))


def psnr(error: float) -> float:
    """The peak signal-to-noise ratio, in dB, of a mean squared error."""
    return 10 * math.log10(255**2 / error) if error else math.inf


def ssim(picture: Picture, scene: Picture) -> float:
    """Structural similarity (Wang et al. 2004) over 7×7 windows, with sample covariances:

    mean of (2·μx·μy + C₁)(2·σxy + C₂) ÷ ((μx² + μy² + C₁)(σx² + σy² + C₂))
    """
    if min(scene.shape[:2]) < _WINDOW:
        return math.nan
    rows, columns = (side - _WINDOW + 1 for side in scene.shape[:2])
    step = max(_STRIP // columns, 4 * _WINDOW)
    strips = (slice(top, top + step + _WINDOW - 1) for top in range(0, rows, step))
    total = sum(_similarities(picture[each], scene[each]).sum(dtype=np.float64) for each in strips)
    return float(total / (rows * columns * scene.shape[2]))


def _similarities(picture: Picture, scene: Picture) -> NDArray[np.float32]:
    x, y = picture.astype(np.float32), scene.astype(np.float32)
    mean_x, mean_y, unbiased = _means(x), _means(y), _WINDOW**2 / (_WINDOW**2 - 1)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance = unbiased * (_means(x * y) - product)
    variances = unbiased * (_means(x * x + y * y) - squares)
    above, below = (2 * product + _C1) * (2 * covariance + _C2), (squares + _C1) * (variances + _C2)
    return np.asarray(above / below, np.float32)


def _means(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of every whole window, summed as 4 + 2 + 1 along each axis."""
    for _ in range(2):
        twos = image[:-1] + image[1:]
        image = (twos[:-5] + twos[2:-3] + twos[4:-1] + image[6:]).swapaxes(0, 1)
    return image / np.float32(_WINDOW**2)
