"""The mutual information between a target and every window of a picture, in nats:

    I = H(X) + H(Y) − H(X, Y),    H = ln N − Σ n·ln n / N,

where n counts the window's N pixels in each bin of a histogram.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.targeting.correlation import Map

BINS = 8


def quantise(plane: NDArray[Any]) -> NDArray[np.uint8]:
    """Each value's bin, of `BINS` equal ones between the plane's least and greatest."""
    above = plane.astype(np.float32) - float(plane.min())
    return np.asarray(np.minimum(above * BINS / (float(above.max()) or 1), BINS - 1), np.uint8)


def information_map(picture: NDArray[np.uint8], target: NDArray[np.uint8]) -> Map:
    """I for every window that lies wholly within the picture. Both arguments are quantised.

    All windows are counted at once: a pixel of the target adds a shifted copy of the picture's
    one-hot planes to its bin's counts. The commonest bin takes what the others leave.
    """
    (height, width), (down, across) = picture.shape, target.shape
    planes = (picture.ravel() == np.arange(BINS, dtype=np.uint8)[:, None]).view(np.uint8)
    # Rows run on into each other, so a shift is one slice; windows that wrap are cut off last.
    planes = np.pad(planes, ((0, 0), (0, across - 1)))
    length = (height - down + 1) * width

    def count(source: NDArray[Any], shifts: NDArray[np.intp], length: int) -> NDArray[Any]:
        most = len(shifts) * (1 if source is planes else down)
        counts = np.zeros((BINS, length), np.min_scalar_type(most))
        for shift in shifts.tolist():
            counts += source[:, shift : shift + length]
        return counts

    columns = count(planes, np.arange(down) * width, length + across - 1)
    left = count(columns, np.arange(across), length)
    sizes = np.bincount(target.ravel(), minlength=BINS)
    total = -_n_log_n(left) - _n_log_n(sizes[:, None])
    for value in np.flatnonzero(sizes):
        if value != sizes.argmax():
            joint = count(planes, np.argwhere(target == value) @ (width, 1), length)
            total += _n_log_n(joint)
            left -= joint
    information = (total + _n_log_n(left)) / target.size + np.log(np.float32(target.size))
    return np.asarray(information.reshape(-1, width)[:, : width - across + 1])


def _n_log_n(counts: NDArray[Any]) -> Map:
    """Σ n·ln n down the first axis, a row at a time so that it stays in the cache."""
    total = np.zeros(counts.shape[1], np.float32)
    for row in counts:
        n = row.astype(np.float32)
        total += n * np.log(n + 1e-9)
    return total
