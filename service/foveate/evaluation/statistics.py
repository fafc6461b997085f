"""Bootstrap intervals over images, and the pixel saving."""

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


def pixel_saving(share: float, top1: Draws, rival: Sequence[tuple[float, Draws]]) -> Draws:
    """The share of pixels at which the rival first reaches `top1`, ÷ our share.

    `rival` holds its shares and top-1 figures, between which top-1 is taken as linear in the log
    of the share. If it never gets there, it needs all of its last share. If it starts there, the
    saving is unknown: NaN as a figure, and 0 in a resampling, so that the interval stays open.
    """
    ordered = sorted(rival, key=lambda point: point[0])
    logs, curve = np.log([point[0] for point in ordered]), np.array([point[1] for point in ordered])
    reached = curve >= top1
    above, each = reached.argmax(0), np.arange(len(top1))
    low, high = curve[above - 1, each], curve[above, each]
    needed = logs[above - 1] + ratio(top1 - low, high - low) * (logs[above] - logs[above - 1])
    unknown = np.where(each == 0, np.nan, -np.inf)
    needed = np.select([reached[0], reached.any(0)], [unknown, needed], logs[-1])
    return np.asarray(np.exp(needed) / share)
