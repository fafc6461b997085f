"""The baselines that each evaluation also measures, and the pixels that a run saves on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foveate.camera.bins import EvenBins
from foveate.evaluation.statistics import Draws, ratio
from foveate.options import MIN_BUDGET, Options

BASELINES = ("binned", "uniform")
"""The evenly binned camera, with its trained reconstructor and without."""
BUDGETS = (0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.3, 0.41, 0.6)
"""Where each baseline is also measured, to find the pixels that it needs to match a run."""


def is_baseline(run: Options) -> bool:
    return run.preset in BASELINES and not run.early_stop


def with_baseline(runs: Sequence[Options], size: int) -> list[Options]:
    """The runs, and then each baseline at their budgets and at all that a pixel saving may need."""
    ours = [run for run in runs if not is_baseline(run)]
    budgets = {run.budget for run in runs if run.budget}
    compared = any(run.preset != "uniform" or run.early_stop for run in runs)
    least = min(budgets) / (4 if runs[0].early_stop else 2)
    budgets.update(budget for budget in BUDGETS if compared and budget >= least)
    if bins := runs[0].camera.bins:  # a budget between two of its bins would repeat a row
        budgets = {_budget_for(side, size) for side in bins if side > 1} | {
            run.budget or 1 for run in runs
        }
    return ours + [
        replace(runs[0], preset=preset, budget=budget, early_stop=False)
        for preset in BASELINES
        for budget in sorted(budgets)
    ]


def _budget_for(side: int, size: int) -> float:
    """The least budget, in thousandths, that buys bins of this side on a scene of size × size."""
    thousandths = 1000 * EvenBins.of_side(size, size, side).count // size**2 + 1
    return min(max(thousandths / 1000, MIN_BUDGET), 1)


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
