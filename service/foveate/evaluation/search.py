"""Searching a ladder of budgets for the least at which a preset reaches a score."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from foveate.camera.bins import EvenBins
from foveate.errors import OptionError
from foveate.evaluation.bench import Bench, Series
from foveate.options import MIN_BUDGET, Options

BASELINES = ("binned", "uniform")
"""The evenly binned camera, with its trained reconstructor and without."""

_STEPS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
LADDER = tuple(
    budget for scale in (10_000, 1000, 100) for n in _STEPS if (budget := n / scale) >= MIN_BUDGET
)
"""Each budget is about a quarter above the last."""


def is_baseline(run: Options) -> bool:
    return run.preset in BASELINES and not run.early_stop


def ladder(bench: Bench, run: Options) -> Sequence[float]:
    """The budgets to try. Even bins of a camera with few sizes have one for each size."""
    if not (is_baseline(run) and (bins := run.camera.bins)):
        return LADDER
    sizes = {original.size for original in bench.scenes.originals}

    def budget(side: int) -> float:
        share = max(EvenBins.of_side(*size, side).count / math.prod(size) for size in sizes)
        return min(max((math.floor(1000 * share) + 1) / 1000, MIN_BUDGET), 1)

    return sorted({budget(side) for side in bins if side > 1})


def reaches(score: float, target: float) -> bool:
    return score >= target - 1e-12  # 0.95 × 20/20 must not be above 19/20


def begin(bench: Bench, run: Options, stage: str = "") -> None:
    """Measure the run once, at a larger budget if the camera cannot read these scenes with less."""
    refusals = []
    for budget in (run.budget, *(each for each in LADDER[::3] if each > (run.budget or 1))):
        try:
            bench.measure([replace(run, budget=budget)], stage)
            return
        except OptionError as error:
            refusals.append(error)
    raise refusals[0]


def search(bench: Bench, run: Options, target: float, stage: str = "") -> None:
    """Measure this run at further budgets, until two neighbours lie on either side of `target`.

    The run must have been measured at some budget.
    """
    budgets = ladder(bench, run)
    while budget := _next_budget(bench.curve(run), bench.original, budgets, target):
        try:
            bench.measure([replace(run, budget=budget)], stage)
        except OptionError:
            if budget > bench.curve(run)[0].budget:
                raise
            budgets = [each for each in budgets if each > budget]  # too few for this camera


def _next_budget(
    curve: Sequence[Series], original: Series, budgets: Sequence[float], target: float
) -> float | None:
    """Near where the score would reach the target, were it linear in 1 ÷ budget."""
    high = next((each for each in curve if reaches(each.score[0], target)), original)
    lower = [each for each in curve if each.budget < high.budget]
    low = lower[-1] if lower else None
    between = [each for each in budgets if (low.budget if low else 0) < each < high.budget]
    if not between:
        return None
    if low is None:
        return between[max(bisect_left(between, high.budget / 2.5) - 1, 0)]
    rise = max(high.score[0] - low.score[0], target - low.score[0])
    guess = 1 / (
        1 / low.budget + (target - low.score[0]) / rise * (1 / high.budget - 1 / low.budget)
    )
    margin = len(between) // 4  # so that a poor guess still rules out a quarter
    return between[min(max(bisect_left(between, guess), margin), len(between) - 1 - margin)]
