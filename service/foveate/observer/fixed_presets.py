"""The presets that have no saccade policy: evenly binned, with or without a network, and smooth."""

import math
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.camera.bins import EvenBins
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours
from foveate.camera.smooth import Acuity, Smooth
from foveate.camera.superpixels import CELL, Fovea
from foveate.errors import OptionError
from foveate.observer.networks.models import BINNED
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.superpixel.canvas import Canvas
from foveate.profiles import Profile

EXPOSURES = (0.1, 0.2, 0.7)
"""For early stop, the share of the allowance that each exposure takes. A sensor that derives
nothing reads afresh each time, so the first two are kept cheap."""


def exposures(allowance: int) -> list[int]:
    """The samples for each exposure. If one would get none, there is only one exposure."""
    parts = [int(share * allowance) for share in EXPOSURES]
    return parts if parts[0] else [allowance]


def even_bins(height: int, width: int, allowance: int, profile: Profile) -> EvenBins:
    """The finest even bins that the camera has and the allowance buys."""
    if profile.bins is None:
        return EvenBins.within(height, width, allowance)
    for side in profile.bins:
        if (bins := EvenBins.of_side(height, width, side)).count <= max(allowance, 1):
            return bins
    raise OptionError(
        f"the camera {profile.name} bins by {side} at most, so this scene needs a budget of "
        f"{math.ceil(1000 * bins.count / (height * width)) / 1000} or more"
    )


class EvenGaze(Gaze):
    """One glimpse of even bins, enlarged with Lanczos."""

    def __init__(self, config: ObserverConfig) -> None:
        super().__init__(config)
        self._readout = even_bins(config.height, config.width, config.allowance, config.profile)
        self._glimpse: Glimpse | None = None

    def readouts(self, allowance: int) -> Iterator[EvenBins]:
        if self._glimpse is None:
            yield self._readout

    def steps(self, allowance: int) -> Iterator[list[EvenBins]]:
        size, profile = (self.config.height, self.config.width), self.config.profile
        parts = exposures(allowance)
        if profile.bins and parts[0] < EvenBins.of_side(*size, profile.bins[-1]).count:
            parts = [allowance]  # the camera cannot bin coarsely enough for the first step
        for samples in parts:
            yield [even_bins(*size, samples, profile)]

    def readout_at(self, fovea: Fovea) -> EvenBins:
        """Even bins look the same wherever the fovea is."""
        fovea.check_within(self._readout.height, self._readout.width)
        return self._readout

    def colours(self) -> Colours:
        return Colours.MOSAIC if self.config.profile.colour_filter == "bayer" else super().colours()

    def absorb(self, glimpse: Glimpse) -> None:
        readout_of(glimpse, EvenBins)
        self._glimpse = glimpse

    def picture(self) -> Picture:
        if self._glimpse is None:
            return np.full((self._readout.height, self._readout.width, 3), 128, np.uint8)
        bins = readout_of(self._glimpse, EvenBins)
        return bins.enlarge(self._glimpse.samples, Image.Resampling.LANCZOS)


class BinnedGaze(EvenGaze):
    """One glimpse of even bins, enlarged with Lanczos and sharpened by a trained reconstructor."""

    def picture(self) -> Picture:
        enlarged, glimpse = super().picture(), self._glimpse
        height, width, _ = enlarged.shape
        if glimpse is None or glimpse.readout.count == height * width:
            return enlarged
        canvas = Canvas(height, width)
        padded = np.pad(enlarged, ((0, -height % CELL), (0, -width % CELL), (0, 0)), "edge")
        canvas.bin, canvas.means = 1, np.moveaxis(padded, -1, 0).astype(np.float32, "C")
        depth = [*_binned_depth(glimpse.readout.count / (height * width)), round(glimpse.noise)]
        canvas.depth[:] = np.array(depth)[:, None, None]
        return self.config.models.picture(canvas, BINNED)


def _binned_depth(share: float) -> tuple[int, int, int]:
    """The network's first three `depth` planes. They give the bins' size, in steps of 2^(1/6)."""
    step = min(max(round(6 * math.log2(CELL * math.sqrt(share))), 0), 17)
    return step // 3, step % 3, step // 6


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
