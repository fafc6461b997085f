"""Checking a camera that does not say what its samples are means of.

The first look gives each block's mean. One more glimpse reads all four quarters of a few blocks of
high contrast, where three would do. Under the camera's tone curve, the quarters' mean equals the
block's. If no curve makes it so, the camera has hidden noise or drift, and nothing is derived.
"""

import math
from itertools import product

import numpy as np

from foveate.arrays import Mask, Planes, Samples
from foveate.camera.superpixels import CELL, Superpixels, grid, tiling
from foveate.light import AS_CODED, SRGB, ToneCurve
from foveate.observer.policies import contrast
from foveate.observer.superpixel.canvas import ROUNDING_VARIANCE, Canvas

MOST_BLOCKS, SHARE = 48, 0.25
"""The check reads at most this many blocks, and at most this share of the samples that are left."""

TOLERANCE = 0.55
"""The error, in grey levels, that is allowed for beyond rounding and the declared noise."""

DISTRUST = 4.0
"""The least noise that is assumed of a camera that fails. It is too much to derive from."""

_CURVES = (
    SRGB,
    AS_CODED,
    *(
        ToneCurve(float(gamma), offset)
        for gamma, offset in product(np.geomspace(1.2, 6, 30), (0.001, 0.1, 0.5))
    ),
)
_PREFERENCE = np.array([1, 1.1] + [1.25] * (len(_CURVES) - 2))
"""A curve other than the two usual ones must fit clearly better."""


def check_readout(canvas: Canvas, allowance: int) -> Superpixels | None:
    """The glimpse that makes the check, if the allowance buys one."""
    block = canvas.first_bin or CELL
    open_blocks = np.zeros(grid(canvas.height, canvas.width, block), bool)
    inside = np.s_[: canvas.height // block, : canvas.width // block]
    open_blocks[inside] = canvas.splittable(block)[inside]
    count = min(MOST_BLOCKS, int(SHARE * allowance) // 4)
    if not (chosen := _best(contrast(canvas, block), open_blocks, count)).any():
        return None
    patterns = (tiling(block // 2, block),)
    return Superpixels(canvas.height, canvas.width, block, patterns, chosen.view(np.uint8))


def is_check(canvas: Canvas, readout: Superpixels) -> bool:
    block, reads = readout.block, readout.count > 0
    return reads and block == canvas.first_bin and readout.patterns == (tiling(block // 2, block),)


def calibrate(canvas: Canvas, readout: Superpixels, samples: Samples, noise: float) -> None:
    """Give the canvas the curve that fits the check best, and more noise if even that fails."""
    means = canvas.at(readout.block)[:, readout.choice > 0].T
    quarters = samples.reshape(-1, 4, 3)
    # The block's sample has the variance v, and the mean of its four quarters v ÷ 4.
    variances = np.array(
        [np.square(each.encode(each.decode(quarters).mean(1)) - means).mean() for each in _CURVES]
    ) / (1 + 1 / 4)
    fit = int(np.argmin((variances + ROUNDING_VARIANCE) * _PREFERENCE))
    if variances[fit] <= ROUNDING_VARIANCE + 2 * noise**2 + TOLERANCE**2:
        canvas.curve = _CURVES[fit]
    else:
        canvas.noise = max(canvas.noise, DISTRUST, min(round(math.sqrt(variances[fit])), 255))


def _best(scores: Planes, among: Mask, count: int) -> Mask:
    """The `count` blocks of `among` that score highest, or all of them if there are fewer."""
    chosen = np.zeros_like(among)
    if count > 0:
        candidates = np.flatnonzero(among)
        chosen.flat[candidates[np.argsort(-scores[among], kind="stable")[:count]]] = True
    return chosen
