"""Bootstrap intervals over images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000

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


def estimate(draws: Draws) -> Estimate | None:
    """None where the figure itself is undefined."""
    if not math.isfinite(draws[0]):
        return None
    low, high = np.quantile(draws[np.isfinite(draws)], (0.025, 0.975))
    return Estimate(float(draws[0]), float(low), float(high))


def ratio(above: Draws, below: Draws) -> Draws:
    return np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0)
