"""The baseline that each evaluation also measures, and the pixels that a run saves against it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foveate.evaluation.statistics import Draws, ratio
from foveate.options import Options

BASELINE = "uniform"
BUDGETS = (0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.3, 0.41, 0.6)
"""Where the baseline is also measured, to find the pixels that it needs to match a run."""


def is_baseline(run: Options) -> bool:
    return run.preset == BASELINE and not run.early_stop


def with_baseline(runs: Sequence[Options]) -> list[Options]:
    """The runs, and then the baseline at their budgets and at all that a pixel saving may need."""
    ours = [run for run in runs if not is_baseline(run)]
    budgets = {run.budget for run in runs if run.budget}
    least = min(budgets) / (4 if runs[0].early_stop else 2)
    budgets.update(budget for budget in BUDGETS if ours and budget >= least)
    baseline = replace(runs[0], preset=BASELINE, early_stop=False)
    return ours + [replace(baseline, budget=budget) for budget in sorted(budgets)]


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
