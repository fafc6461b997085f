"""Comparing a template with what was read, by the correlation coefficient

    r = Σ t·s / √(Σ t² · Σ s²),

where t and s are the template and a window of the scene, less the mean of each colour. It is blind
to brightness and contrast.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.light import ToneCurve
from foveate.targeting.correlation import Map, fast_length, peak, window_sums

_LUMA = np.array([[0.299, 0.587, 0.114]])


@dataclass(frozen=True)
class Match:
    top: int
    left: int
    correlation: float


def is_grey(picture: Picture) -> bool:
    return bool((picture[..., 1:] == picture[..., :1]).all())


def to_planes(picture: Picture, grey: bool) -> Map:
    planes = picture.transpose(2, 0, 1).astype(float)
    return np.tensordot(_LUMA, planes, 1) if grey else planes


def centred(planes: Map) -> Map:
    return np.asarray(planes - planes.mean((-2, -1), keepdims=True))


def means(planes: Map, side: int) -> Map:
    """The mean of the square of this side at every pixel where one fits."""
    return np.asarray(window_sums(planes, side, side) / side**2)


class Scorer:
    """r between a scene's planes and templates of one size, at every place where they fit."""

    def __init__(self, scene: Map, height: int, width: int) -> None:
        scene = centred(scene)
        self._shape = fast_length(scene.shape[1]), fast_length(scene.shape[2])
        self._spectra = np.fft.rfft2(scene, self._shape)
        squares = window_sums(np.square(scene).sum(0), height, width)
        spread = squares - np.square(window_sums(scene, height, width)).sum(0) / (height * width)
        # Rounding's variance keeps a flat window from matching anything.
        self._norms = np.sqrt(spread + len(scene) * height * width / 12)

    def __call__(self, template: Map) -> Map:
        template = centred(template)
        spectra = np.fft.rfft2(template / (np.linalg.norm(template) or 1.0), self._shape)
        sums = np.fft.irfft2((self._spectra * spectra.conj()).sum(0), self._shape)
        return np.asarray(sums[: len(self._norms), : self._norms.shape[1]] / self._norms)


def best_match(scene: Map, template: Map) -> Match:
    scores = Scorer(scene, *template.shape[1:])(template)
    return Match(*peak(scores), float(scores.max()))


def whole_bins(side: int, bin_: int) -> int:
    """The bins that a template's side covers wholly, wherever it lies among them."""
    return (side + 1) // bin_ - 1


def candidates(
    binned: Map, template: Map, bin_: int, size: tuple[int, int], limit: int, curve: ToneCurve
) -> list[Match]:
    """Up to `limit` best places in a binned scene of `size` pixels, to the pixel and well apart.

    The template may lie at any of bin² phases against the bins, so it is binned at each, under the
    camera's tone `curve`.
    """
    height, width = template.shape[1:]
    rows, columns = whole_bins(height, bin_), whole_bins(width, bin_)
    light = means(curve.decode(template).astype(float), bin_)
    blurred = curve.encode(light.astype(np.float32)).astype(float)
    scorer = Scorer(binned, rows, columns)
    best = np.full((binned.shape[1] - rows + 1, binned.shape[2] - columns + 1), -np.inf)
    phases: NDArray[Any] = np.zeros(best.shape, np.uint8)
    for down, across in product(range(bin_), repeat=2):
        scores = scorer(blurred[:, down::bin_, across::bin_][:, :rows, :columns])
        scores[: int(down > 0)] = scores[(size[0] - height + down) // bin_ + 1 :] = -np.inf
        scores[:, : int(across > 0)] = scores[:, (size[1] - width + across) // bin_ + 1 :] = -np.inf
        phases[scores > best] = down * bin_ + across
        np.maximum(best, scores, out=best)
    found: list[Match] = []
    while len(found) < limit and best.max() > -np.inf:
        row, column = peak(best)
        down, across = divmod(int(phases[row, column]), bin_)
        found.append(Match(row * bin_ - down, column * bin_ - across, float(best[row, column])))
        best[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = -np.inf
    return found


def misfit(window: Map, template: Map) -> float:
    """The structure in a window that the template does not explain ÷ the structure that it does.

    Noise lowers r as much as a look-alike does, but it is white: a 3×3 mean leaves a ninth of its
    variance. What the mean leaves beyond that is structure. A tenth of the noise's share is put
    back, which is about the error of the subtraction, so that noise alone never fits.
    """
    seen, wanted = centred(means(window, 3)), centred(means(template, 3))
    gain = max(float((seen * wanted).sum() / (np.square(wanted).sum() + 1e-9)), 1e-6)
    left = float((seen - gain * wanted).var())
    noise = max(float(centred(window - gain * template).var()) - left, 0) / 8
    return (max(left - noise, 0) + noise / 10 + 1e-9) / (gain**2 * float(wanted.var()) + 1e-18)


def most_textured(template: Map, height: int, width: int) -> tuple[int, int]:
    """The corner of the template's part of this size with the most edges in both directions."""
    down, across = (np.square(slope).sum(0) for slope in np.gradient(template, axis=(1, 2)))
    return peak(window_sums(down, height, width) * window_sums(across, height, width))
