"""What a searcher knows of its sensor: how to aim it, and what each resolution does to a wave."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.camera.bins import EvenBins
from foveate.camera.readout import Readout
from foveate.camera.smooth import TAPS, Acuity, Smooth, filter_bank
from foveate.camera.superpixels import CELL, Fovea, Superpixels
from foveate.papers.uniform_camera import SIDE, central_fovea

_FREQUENCIES = np.fft.fftfreq(SIDE)


class Passband(NamedTuple):
    """One resolution along one axis, at each frequency of the scene's FFT."""

    gain: NDArray[np.float64]
    """The amplitude that a wave keeps in the drawn glimpse."""
    power: NDArray[np.float64]
    """The power there of white noise of power 1."""
    source: NDArray[np.intp]
    """The frequency that most of that noise comes from: another one, where bins alias."""
    rounding: NDArray[np.float64]
    """The power there of an error of variance 1 on each sample."""


@dataclass(frozen=True)
class SensorModel(ABC):
    acuity: Acuity

    @abstractmethod
    def readout(self, x: int, y: int) -> Readout:
        """The readout whose fovea is on this pixel."""

    @abstractmethod
    def passbands(self) -> list[Passband]:
        """One for each resolution that the sensor has."""

    @abstractmethod
    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        """For the readout at this pixel, the index of each pixel's passband."""


class SmoothModel(SensorModel):
    def readout(self, x: int, y: int) -> Smooth:
        return Smooth(SIDE, SIDE, x, y, self.acuity)

    def passbands(self) -> list[Passband]:
        waves = np.cos(2 * np.pi * np.outer(np.arange(TAPS) - TAPS // 2, _FREQUENCIES))
        same, white = np.arange(SIDE), np.ones(SIDE)
        return [Passband(gain, gain**2, same, white) for gain in filter_bank() @ waves]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return self.readout(x, y).filters


class SuperpixelModel(SensorModel):
    """Every pixel within the half-power radius, and rings of bin 2, 4 and 8 round it."""

    def readout(self, x: int, y: int) -> Superpixels:
        return Fovea(x, y, self.acuity.radius).superpixels(SIDE, SIDE)

    def passbands(self) -> list[Passband]:
        return [_binned(pattern[0].width) for pattern in self.readout(0, 0).patterns]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return (self.readout(x, y).choice - 1).repeat(CELL, 0).repeat(CELL, 1)


class BinnedModel(SensorModel):
    """Even bins, at the cost of a central smooth fovea. The fovea only marks where we search."""

    def readout(self, x: int, y: int) -> EvenBins:
        return EvenBins.within(SIDE, SIDE, central_fovea(self.acuity).cost)

    def passbands(self) -> list[Passband]:
        return [_binned(SIDE / self.readout(0, 0).rows)]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return np.zeros((SIDE, SIDE), np.uint8)


SENSORS: dict[str, type[SensorModel]] = {
    Smooth.sensor: SmoothModel,
    Superpixels.sensor: SuperpixelModel,
    EvenBins.sensor: BinnedModel,
}


def _binned(side: float) -> Passband:
    """Averaging over a bin and drawing it flat are a box filter each, taken over all phases."""
    box, pixel = np.sinc(side * _FREQUENCIES) ** 2, np.sinc(_FREQUENCIES)
    if side % 1:  # the bins cut through pixels, which blurs them a little more
        gain, power = box * pixel, box * (1 - 1 / (3 * side))
    else:
        gain = power = box / pixel**2
    folded = _FREQUENCIES - np.round(side * _FREQUENCIES) / side
    return Passband(gain, power, np.rint(folded * SIDE).astype(np.intp), side * gain)
