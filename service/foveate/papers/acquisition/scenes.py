"""Gabor targets in noise. The target is oblique, and its phase is fixed to its centre:

    T(x, y) = A · exp(−π (x² + y²) / 13.5²) · cos(λ (x + y)),    λ = 2π · cycles / (256 · √2).

SNR is the mean of T² over its 40×40 window ÷ the variance of the noise.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Picture
from foveate.errors import check_choice, check_range
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.correlation import Map

WINDOW, ENVELOPE = 40, 13.5
PLACES = SIDE - WINDOW + 1
"""The places that the target can have on each axis, with its window wholly within the scene."""

GREY, DEVIATION = 128, 16.0
"""The mean and standard deviation of the noise, in grey levels."""

COLOURS = {"white": 0, "pink": 1, "red": 2}
"""The β of each spectrum, S(f) ∝ 1/f^β."""

BACKGROUNDS: dict[str, tuple[str | None, str | None]] = {
    **{colour: (colour, None) for colour in COLOURS},
    **{f"varying-{colour}": (None, colour) for colour in COLOURS},
    "mixed": ("red", "white"),
}
"""The colours of the noise that lasts, and of the noise that each frame draws afresh."""


@dataclass(frozen=True)
class Stimulus:
    """All that a searcher is told: the target, and the statistics of the noise."""

    cycles: float = 58.0
    snr: float = -14.0
    background: str = "white"

    def __post_init__(self) -> None:
        check_range("cycles", self.cycles, 1, 180, "an image")  # the oblique Nyquist limit
        check_range("snr", self.snr, -60, 0, "dB")  # a stronger target would not fit in 8 bits
        check_choice("background", self.background, BACKGROUNDS)

    def target(self) -> Map:
        y, x = np.indices((WINDOW, WINDOW)) - WINDOW // 2
        carrier = np.cos(2 * math.pi * self.cycles / (SIDE * math.sqrt(2)) * (x + y))
        gabor = np.exp(-math.pi * (x**2 + y**2) / ENVELOPE**2) * carrier
        power = DEVIATION**2 * 10 ** (self.snr / 10)
        return np.asarray(gabor * math.sqrt(power / np.mean(gabor**2)), np.float32)

    def spectra(self) -> tuple[Map, Map]:
        """The power spectra of the lasting and the fresh noise. Mixed, each has half the power."""
        colours = BACKGROUNDS[self.background]
        lasting, fresh = (
            _spectrum(colour) * DEVIATION**2 / (2 - colours.count(None))
            if colour
            else np.zeros((SIDE, SIDE))
            for colour in colours
        )
        return lasting, fresh

    def frames(self, x: int, y: int, random: np.random.Generator) -> Iterator[Picture]:
        """Endless frames, with the target centred on column `x` and row `y`."""
        lasting, fresh = self.spectra()
        still, half = GREY + _noise(lasting, random), WINDOW // 2
        still[y - half : y + half, x - half : x + half] += self.target()
        while True:
            grey = np.rint(still + _noise(fresh, random)).clip(0, 255).astype(np.uint8)
            yield np.stack([grey] * 3, -1)

    @property
    def varies(self) -> bool:
        return BACKGROUNDS[self.background][1] is not None


def _spectrum(colour: str) -> Map:
    """S(f) over the scene's FFT, for noise of mean 0 and variance 1."""
    squares = np.fft.fftfreq(SIDE) ** 2
    radii = np.sqrt(squares[:, None] + squares)
    radii[0, 0] = 1
    power = radii ** -float(COLOURS[colour])
    power[0, 0] = 0
    return np.asarray(power / power.mean())


def _noise(spectrum: Map, random: np.random.Generator) -> Map:
    if not spectrum.any():
        return np.zeros((SIDE, SIDE))
    white = np.fft.rfft2(random.standard_normal((SIDE, SIDE)))
    return np.fft.irfft2(white * np.sqrt(spectrum[:, : SIDE // 2 + 1]))
