"""The evidence that glimpses give for the target at each of its places.

A glimpse's matched filter, ÷ its expected value on the target, is an estimate z that is 1 at the
target's place and 0 elsewhere. Its error has a part that lasts, of variance L, and a part that is
fresh in each frame, of variance F. A sharper view holds all that a blurrier one does, so two
estimates have the covariance c = min(L, L'), and their best mix is

    z += w (z' − z),    w = (V − c) / (V + V' − 2c),    V = L + F.

In still noise this keeps the sharpest view, and in changing noise it averages them all.
The log of the likelihood ratio is then (z − ½) / V.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from foveate.papers.acquisition.scenes import GREY, PLACES, Stimulus
from foveate.papers.acquisition.sensors import SensorModel
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.correlation import Correlator, Map

SAMPLE_VARIANCE = 1 / 4
"""The error of an 8-bit sample: 1/12 from rounding, and the rest from seams between rings."""

_UNSEEN = 1e12


class Evidence:
    def __init__(self, stimulus: Stimulus, sensor: SensorModel) -> None:
        target = stimulus.target()
        energy = np.square(target).sum()
        self._matched = Correlator(target / energy, (SIDE, SIDE))
        self._pooled = Correlator(np.square(target) / energy, (SIDE, SIDE))
        self._responses = _responses(stimulus, sensor)
        self._estimate: Map = np.zeros((PLACES, PLACES), np.float32)
        self._lasting: Map = np.full_like(self._estimate, _UNSEEN)
        self._fresh: Map = np.zeros_like(self._estimate)

    def add(self, picture: NDArray[np.uint8], resolutions: NDArray[np.uint8]) -> None:
        """Take in a grey glimpse, and the index of each of its pixels' passbands."""
        gain, lasting, fresh = (
            # A target spans several resolutions, so each counts by the energy that it sees.
            np.maximum(self._pooled(row.take(resolutions)), 1e-6 * row.max()) if row.any() else 0.0
            for row in self._responses
        )
        estimate = self._matched(picture - np.float32(GREY)) / gain
        lasting, fresh = lasting / np.square(gain), fresh / np.square(gain)
        shared = np.minimum(self._lasting, lasting)
        old, new = self._lasting - shared, lasting - shared
        total = old + self._fresh + new + fresh + 1e-12
        weight = (old + self._fresh) / total
        kept = 1 - weight
        self._estimate = kept * self._estimate + weight * estimate
        self._lasting = shared + kept**2 * old + weight**2 * new
        self._fresh = kept**2 * self._fresh + weight**2 * fresh

    @property
    def variance(self) -> Map:
        """V at each place: 1 / d'²."""
        return self._lasting + self._fresh

    def log_ratio(self) -> Map:
        return (self._estimate - 0.5) / self.variance


@lru_cache(maxsize=8)
def _responses(stimulus: Stimulus, sensor: SensorModel) -> NDArray[np.float32]:
    """For each passband, the matched filter's gain, lasting variance and fresh variance."""
    target = stimulus.target()
    energy = float(np.square(target).sum())
    share = np.abs(np.fft.fft2(target, (SIDE, SIDE))) ** 2 / (energy * SIDE**2)
    spectra, rows = stimulus.spectra(), []
    for gain, power, source, rounding in sensor.passbands():
        noise = [power @ (share * s[source][:, source]) @ power / energy for s in spectra]
        noise[stimulus.varies] += SAMPLE_VARIANCE * rounding @ share @ rounding / energy
        rows.append((max(gain @ share @ gain, 1e-4), *noise))
    return np.array(rows, np.float32).T
