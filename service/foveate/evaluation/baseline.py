"""The pixels that a run saves on the evenly binned camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.evaluation.statistics import Draws, Estimate, estimate, ratio


@dataclass(frozen=True)
class Saving(Estimate):
    """`at_least` if no even bins that were measured reach our score. `value` is then a bound."""

    at_least: bool = False

    @classmethod
    def of(cls, draws: Draws, bound: float | None = None) -> Saving | None:
        if (figure := estimate(draws)) is None:
            return None
        if bound is None:
            return cls(figure.value, figure.low, figure.high)
        return cls(bound, min(figure.low, bound), max(figure.high, bound), at_least=True)


def saving_on(
    share: float, score: Draws, rival: Sequence[tuple[float, Draws]], original: Draws
) -> Saving | None:
    """The saving on a rival that was measured at these shares, with these scores."""
    binned = [point for point in rival if point[0] < 1]
    if not binned:
        return None
    is_reached = any(theirs[0] >= score[0] for _, theirs in binned)
    bound = None if is_reached else max(theirs for theirs, _ in binned) / share
    return Saving.of(pixel_saving(share, score, [*binned, (1, original)]), bound)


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
