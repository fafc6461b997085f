"""Bootstrap intervals over images."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
JACKKNIFE_PARTS = 32

type Draws = NDArray[np.float64]
"""A figure on the images as they are, and then on each resampling of them."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def resampled(series: Sequence[ArrayLike], seed: int = 0) -> list[Draws]:
    """The mean over images of each series. All share the resamplings, so ratios are paired."""
    table = np.array(series, np.float64)
    count, random = table.shape[1], np.random.default_rng(seed)
    picks = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    return list(np.column_stack([table.sum(1), *(table @ times for times in picks)]) / count)


def resampled_mean(scores: ArrayLike, groups: Sequence[int], seed: int = 0) -> Draws:
    """The mean, where the images of a group are resampled together."""
    sums = np.bincount(groups, np.asarray(scores, np.float64))
    return ratio(*resampled([sums, np.bincount(groups)], seed))


def resampled_total(
    total: Callable[[list[Any]], float], scores: Sequence[Any], groups: Sequence[int], seed: int = 0
) -> Draws:
    """A figure from 0 to 1 that is no mean, such as mAP, and too slow to compute 1,000 times.

    It is computed without each part of the images in turn. The resampling is then of the
    jackknife's pseudo-values, which stand for the parts: (parts − 1) × (mean − without that part).
    """
    figure, parts = total(list(scores)), np.asarray(groups) % JACKKNIFE_PARTS
    if (count := parts.max() + 1) == 1 or math.isnan(figure):
        return np.full(RESAMPLES + 1, figure, np.float64)
    without = np.array([total(list(compress(scores, parts != part))) for part in range(count)])
    without[np.isnan(without)] = figure
    (shifts,) = resampled([(count - 1) * (without.mean() - without)], seed)
    return np.asarray(np.clip(figure + shifts - shifts[0], 0, 1))


def estimate(draws: Draws) -> Estimate | None:
    """None where the figure itself is undefined."""
    if not math.isfinite(draws[0]):
        return None
    low, high = np.quantile(draws[np.isfinite(draws)], (0.025, 0.975))
    return Estimate(float(draws[0]), float(low), float(high))


def ratio(above: Draws, below: Draws) -> Draws:
    return np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0)
