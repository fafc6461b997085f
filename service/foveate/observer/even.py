"""The evenly binned camera: one glimpse, enlarged with Lanczos."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.camera.bins import EvenBins
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.observer.gaze import Brief, readout_of

EXPOSURES = (0.1, 0.2, 0.7)
"""For early stop, the share of the allowance that each exposure takes. A sensor that derives
nothing reads afresh each time, so the first two are kept cheap."""


def exposures(allowance: int) -> list[int]:
    """The samples for each exposure. Too few to give each a sample of its own make one."""
    parts = [int(share * allowance) for share in EXPOSURES]
    return parts if parts[0] else [allowance]


class EvenGaze:
    def __init__(self, brief: Brief) -> None:
        self._allowance = brief.allowance
        self._readout = EvenBins.within(brief.height, brief.width, brief.allowance)
        self._glimpse: Glimpse | None = None

    def readouts(self, allowance: int) -> Iterator[EvenBins]:
        if self._glimpse is None:
            yield self._readout

    def steps(self) -> Iterator[list[EvenBins]]:
        for samples in exposures(self._allowance):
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
