"""The presets that have no network: evenly binned, and smooth."""

import math
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.camera.bins import EvenBins
from foveate.camera.glimpse import Glimpse
from foveate.camera.smooth import Acuity, Smooth
from foveate.camera.superpixels import Fovea
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of

EXPOSURES = (0.1, 0.2, 0.7)
"""For early stop, the share of the allowance that each exposure takes. A sensor that derives
nothing reads afresh each time, so the first two are kept cheap."""


def exposures(allowance: int) -> list[int]:
    """The samples for each exposure. Too few to give each a sample of its own make one."""
    parts = [int(share * allowance) for share in EXPOSURES]
    return parts if parts[0] else [allowance]


class EvenGaze(Gaze):
    """One glimpse of even bins, enlarged with Lanczos."""

    def __init__(self, config: ObserverConfig) -> None:
        super().__init__(config)
        self._readout = EvenBins.within(config.height, config.width, config.allowance)
        self._glimpse: Glimpse | None = None

    def readouts(self, allowance: int) -> Iterator[EvenBins]:
        if self._glimpse is None:
            yield self._readout

    def steps(self, allowance: int) -> Iterator[list[EvenBins]]:
        for samples in exposures(allowance):
            yield [EvenBins.within(self._readout.height, self._readout.width, samples)]

    def readout_at(self, fovea: Fovea) -> EvenBins:
        """Even bins look the same wherever the fovea is."""
        fovea.check_within(self._readout.height, self._readout.width)
        return self._readout

    def absorb(self, glimpse: Glimpse) -> None:
        readout_of(glimpse, EvenBins)
        self._glimpse = glimpse

    def picture(self) -> Picture:
        if self._glimpse is None:
            return np.full((self._readout.height, self._readout.width, 3), 128, np.uint8)
        bins = readout_of(self._glimpse, EvenBins)
        return bins.enlarge(self._glimpse.samples, Image.Resampling.LANCZOS)


_RADII = np.geomspace(1e-3, 1e9, 4096).tolist()


class SmoothGaze(Gaze):
    """Each pixel comes from its sharpest glimpse."""

    def __init__(self, config: ObserverConfig) -> None:
        super().__init__(config)
        self._size = config.height, config.width
        self._picture = np.full((*self._size, 3), 128, np.uint8)
        self._filters = np.full(self._size, -1, np.int8)

    def readouts(self, allowance: int) -> Iterator[Smooth]:
        if self._filters[0, 0] < 0:
            yield widest_fovea(*self._size, allowance)

    def steps(self, allowance: int) -> Iterator[list[Smooth]]:
        for samples in exposures(allowance):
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
