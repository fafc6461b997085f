"""A pixel saving from a sample of the images, for a quarter of a pass through the model.

A rival has been measured on every image at our share, and the originals too. What is missing is
where it catches up. Most images score the same at every budget, so the sample favours the doubtful
ones, and each counts for 1 ÷ its chance of being picked (Horvitz and Thompson). The sample is spent
in rounds, each at the share where the rounds before it put the crossing, on the curve

    rival's loss at a share s = its known loss × (s^−k − 1) ÷ (known share^−k − 1)

whose steepness k is fitted to the rounds, afresh in each resampling. Where the rounds are noisy, k
is drawn towards 1, at which the loss goes with the area of a bin.
"""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from foveate.evaluation.baseline import Saving
from foveate.evaluation.bench import Series
from foveate.evaluation.runner import Trial
from foveate.evaluation.statistics import Draws, resampled
from foveate.options import MIN_BUDGET

ROUNDS = 4
MAX_SHARE = 0.6
_STEEPNESS = np.linspace(-2.05, 11.95, 141)[:, None]  # never 0
_USUAL, _SPREAD = 1.0, 1.0
"""The mean and standard deviation of the steepness, before any round."""

type Floats = NDArray[np.float64]
type Probe = Callable[[float, Sequence[int]], Sequence[Trial]]
"""Measures the rival at a budget, on these images."""


def sampled_saving(
    ours: Series,
    rival: Series,
    original: Series,
    others: Sequence[Series],
    probe: Probe,
    size: int,
    seed: int,
) -> Saving | None:
    """From `size` images. `others` help to tell which are doubtful.

    `rival` must score below the originals.
    """
    count, random = len(ours.trials), np.random.default_rng(seed)
    chances = _chances(_doubt([ours, original, *others]), size)
    picked = _pick(chances, random)
    known, whole = _scores(rival.trials), _scores(original.trials)
    gap = np.maximum(original.score - rival.score, 0.5 / count)
    # No curve comes down to a loss of 0, so half an image counts as none.
    target = np.maximum(original.score - ours.score, 0.5 / count) / gap
    guess = whole + min(target[0], 1) * (known - whole)

    shares: list[float] = []
    losses: list[Draws] = []
    # Each resampling draws a usual steepness of its own, so that the interval allows for it.
    usual = np.append(_USUAL, random.normal(_USUAL, _SPREAD, len(target) - 1))
    needed = _crossing(rival.share, target, usual)
    for part in (np.sort(picked[n::ROUNDS]) for n in range(ROUNDS)):
        budget = float(np.clip(needed[0], max(rival.share / 3, MIN_BUDGET), MAX_SHARE))
        trials, scores = probe(float(f"{budget:.2g}"), part.tolist()), guess.copy()
        scores[part] += (_scores(trials) - guess[part]) * ROUNDS / chances[part]
        shares.append(fmean(trial.share for trial in trials))
        losses.append((original.score - resampled([scores], seed)[0]) / gap)
        needed = _crossing(rival.share, target, _steepness(rival.share, shares, losses, usual))

    draws = needed / ours.share
    if needed[0] <= MAX_SHARE and ours.score[0] <= original.score[0]:
        return Saving.of(draws)
    short = max(np.quantile(needed, 0.025), rival.share)
    return Saving.of(draws, float(min(short, MAX_SHARE) / ours.share))


def _scores(trials: Sequence[Trial]) -> Floats:
    return np.array([trial.score for trial in trials], np.float64)


def _doubt(series: Sequence[Series]) -> Floats:
    """How far each image's score may be from a guess: its spread, or how unsure the model is."""
    spread = np.ptp([_scores(each.trials) for each in series], axis=0)
    least = np.min([[trial.confidence for trial in each.trials] for each in series], axis=0)
    # Models differ in how sure they sound, so only the order of their confidences is used.
    ranks = [np.searchsorted(np.sort(least), least, side) for side in ("left", "right")]
    surer = 1 - np.mean(ranks, 0) / len(least)
    return np.asarray(np.maximum(spread / (spread.max() or 1), 0.15 + 0.6 * surer**2))


def _chances(doubt: Floats, size: int) -> Floats:
    """In proportion to doubt, but at most 1, and adding up to `size`."""
    certain = np.zeros(len(doubt), bool)
    while True:
        chances = np.where(certain, 1, doubt * (size - certain.sum()) / doubt[~certain].sum())
        if chances.max() <= 1:
            return chances
        certain |= chances > 1


def _pick(chances: Floats, random: np.random.Generator) -> NDArray[np.intp]:
    """Systematic sampling in the order of the chances, so that each round has some of each kind."""
    order = np.lexsort((random.random(len(chances)), chances))
    marks = np.arange(round(chances.sum())) + random.uniform(1e-6, 1 - 1e-6)
    return np.asarray(order[np.searchsorted(np.cumsum(chances[order]), marks)], np.intp)


def _steepness(
    known: float, shares: Sequence[float], losses: Sequence[Draws], usual: Draws
) -> Floats:
    """By least squares, in each resampling. Losses are shares of the loss at the `known` share."""
    curves = ((share**-_STEEPNESS - 1) / (known**-_STEEPNESS - 1) for share in shares)
    errors = np.sum([(curve - loss) ** 2 for curve, loss in zip(curves, losses, strict=True)], 0)
    errors += np.var(losses, axis=1).mean() * ((_STEEPNESS - usual) / _SPREAD) ** 2
    return np.asarray(_STEEPNESS[errors.argmin(0), 0])


def _crossing(known: float, loss: Draws, steepness: Floats) -> Draws:
    """The share at which the curve has this loss. It is 0 where the curve never rises so far."""
    power = np.maximum(1 + loss * (known**-steepness - 1), 1e-12)
    return np.asarray(power ** (-1 / steepness))
