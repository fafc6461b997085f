"""The smooth sensor with no reconstructor: each pixel comes from its sharpest glimpse."""

import math
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.smooth import Acuity, Smooth
from foveate.observer.even import exposures
from foveate.observer.gaze import Brief, readout_of

_RADII = np.geomspace(1e-3, 1e9, 4096).tolist()


class SmoothGaze:
    def __init__(self, brief: Brief) -> None:
        self._size, self._allowance = (brief.height, brief.width), brief.allowance
        self._picture = np.full((*self._size, 3), 128, np.uint8)
        self._filters = np.full(self._size, -1, np.int8)

    def readouts(self, allowance: int) -> Iterator[Smooth]:
        if self._filters[0, 0] < 0:
            yield widest_fovea(*self._size, allowance)

    def steps(self) -> Iterator[list[Smooth]]:
        for samples in exposures(self._allowance):
            yield [widest_fovea(*self._size, samples)]

    def readout_at(self, fovea: Fovea) -> Smooth:
        """The fovea's radius is the half-power radius."""
        return Smooth(*self._size, fovea.x, fovea.y, Acuity(fovea.radius))

    def absorb(self, glimpse: Glimpse) -> None:
        filters = readout_of(glimpse, Smooth).filters
        np.copyto(self._picture, glimpse.draw(), where=(filters >= self._filters)[..., None])
        np.maximum(self._filters, filters.view(np.int8), out=self._filters)

    def picture(self) -> Picture:
        return self._picture.copy()


def widest_fovea(height: int, width: int, allowance: int) -> Smooth:
    """The widest central fovea that the allowance buys. The floor takes at most half of it."""
    share = allowance / (height * width)
    floor = 1.0 if share >= 1 else min(Acuity.floor, math.sqrt(share / 2))

    def centred(radius: float) -> Smooth:
        return Smooth(height, width, width // 2, height // 2, Acuity(radius, floor=floor))

    def estimated_share(radius: float) -> float:
        return float(np.square(centred(radius).bandwidth(min(height, width) // 128 or 1)).mean())

    n = max(bisect_right(_RADII, share, key=estimated_share) - 1, 0)
    while (readout := centred(_RADII[n])).cost > allowance and n:
        n -= 1
    return readout
