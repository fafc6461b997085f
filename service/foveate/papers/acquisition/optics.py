"""What a searcher knows of its sensor: how to aim it, and what each resolution does to a wave."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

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


class Optics(Hashable, Protocol):
    @property
    def acuity(self) -> Acuity: ...

    def readout(self, x: int, y: int) -> Readout:
        """The readout whose fovea is on this pixel."""

    def passbands(self) -> list[Passband]: ...

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        """For that readout, the index of each pixel's passband."""


@dataclass(frozen=True)
class SmoothOptics:
    acuity: Acuity

    def readout(self, x: int, y: int) -> Smooth:
        return Smooth(SIDE, SIDE, x, y, self.acuity)

    def passbands(self) -> list[Passband]:
        waves = np.cos(2 * np.pi * np.outer(np.arange(TAPS) - TAPS // 2, _FREQUENCIES))
        same, white = np.arange(SIDE), np.ones(SIDE)
        return [Passband(gain, gain**2, same, white) for gain in filter_bank() @ waves]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return self.readout(x, y).filters


@dataclass(frozen=True)
class SuperpixelOptics:
    """Every pixel within the half-power radius, and rings of bin 2, 4 and 8 round it."""

    acuity: Acuity

    def readout(self, x: int, y: int) -> Superpixels:
        return Fovea(x, y, self.acuity.radius).superpixels(SIDE, SIDE)

    def passbands(self) -> list[Passband]:
        return [_binned(pattern[0].width) for pattern in self.readout(0, 0).patterns]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return (self.readout(x, y).choice - 1).repeat(CELL, 0).repeat(CELL, 1)


@dataclass(frozen=True)
class BinnedOptics:
    """Even bins, at the cost of a central smooth fovea. Only the recogniser moves."""

    acuity: Acuity

    def readout(self, x: int, y: int) -> EvenBins:
        allowance = central_fovea(self.acuity).cost
        return EvenBins.within(SIDE, SIDE, allowance)

    def passbands(self) -> list[Passband]:
        return [_binned(SIDE / self.readout(0, 0).rows)]

    def resolutions(self, x: int, y: int) -> NDArray[np.uint8]:
        return np.zeros((SIDE, SIDE), np.uint8)


SENSORS: dict[str, Callable[[Acuity], Optics]] = {
    Smooth.sensor: SmoothOptics,
    Superpixels.sensor: SuperpixelOptics,
    EvenBins.sensor: BinnedOptics,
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
