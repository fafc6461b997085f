"""The rows of a report, and the answers that are read off them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from statistics import fmean

from foveate.evaluation.baseline import Saving
from foveate.evaluation.bench import ORIGINAL, Series, name_of
from foveate.evaluation.fidelity import psnr
from foveate.evaluation.runner import Measurements
from foveate.evaluation.search import reaches
from foveate.evaluation.statistics import Draws, Estimate, estimate, ratio, resampled
from foveate.ledger import Energy, Link
from foveate.options import Options


@dataclass(frozen=True)
class Row:
    """One run's figures. PSNR is of the mean squared error over all images. None is undefined.

    `pixel_saving` is against `uniform`, and `binned_saving` against `binned`. `energy` is the
    joules of a frame, of which our networks take `network_energy`. A `modelled` share is what a
    model charges, where the simulated sensor took more samples.
    """

    preset: str
    budget: float
    share: float
    glimpses: float
    score: Estimate | None
    kept: Estimate | None
    psnr: float | None
    ssim: float | None
    pixel_saving: Saving | None = None
    early_stop: bool = False
    binned_saving: Saving | None = None
    frame_rate: float | None = None
    energy: float | None = None
    network_energy: float | None = None
    modelled: bool = False

    @property
    def name(self) -> str:
        return f"{self.preset}, early stop" if self.early_stop else self.preset

    @property
    def top1(self) -> Estimate | None:
        """A classifier's score."""
        return self.score


def row_of(series: Series, original: Draws, link: Link) -> Row:
    trials = series.trials
    totals = reduce(add, (trial.totals for trial in trials))
    energy = Energy.of(totals, link.profile)
    return Row(
        name_of(series.run.preset),
        series.budget,
        series.share,
        fmean(trial.glimpses for trial in trials),
        estimate(series.score),
        estimate(ratio(series.score, original)),
        _finite(psnr(fmean(trial.mse for trial in trials))),
        _finite(fmean(trial.ssim for trial in trials)),
        early_stop=series.run.early_stop,
        frame_rate=link.frame_rate(totals),
        energy=energy.total / len(trials),
        network_energy=energy.networks / len(trials),
        modelled=series.is_modelled,
    )


def summarise(done: Measurements, seed: int = 0) -> list[Row]:
    """A row for the originals, and one for each run. A trial's score must be a number."""
    trials = [done.originals, *map(done.trials, done.runs)]
    scores = resampled([[trial.score for trial in own] for own in trials], seed)
    series = map(Series, [Options(1.0, ORIGINAL), *done.runs], trials, scores, strict=True)
    return [row_of(each, scores[0], Link(profile=done.runs[0].camera)) for each in series]


def _finite(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None


@dataclass(frozen=True)
class Fewest:
    """The row of a preset that keeps a share of the score with the fewest pixels, if any does.

    `safe` is the one whose whole interval keeps it, if there were images enough to tell. `most` is
    the largest share that was measured.
    """

    keep: float
    name: str
    row: Row | None
    safe: Row | None
    most: float


def fewest(rows: Sequence[Row], keep: float, images: int) -> list[Fewest]:
    """Each preset's answer, the best first. A modelled share ranks after the counted ones."""
    # If a few images lose nothing, nor does any resampling of them, though it may well be luck.
    is_enough = images >= images_to_show(keep)

    def answer(name: str) -> Fewest:
        own = sorted((row for row in rows if row.name == name), key=lambda row: row.share)
        found = next((row for row in own if row.kept and reaches(row.kept.value, keep)), None)
        safe = next((row for row in own if row.kept and reaches(row.kept.low, keep)), None)
        return Fewest(keep, name, found, safe if is_enough else None, own[-1].share)

    def rank(each: Fewest) -> tuple[float, float]:
        return (each.row.modelled, each.row.share) if each.row else (math.inf, 0)

    names = dict.fromkeys(row.name for row in rows if row.preset != ORIGINAL)
    return sorted(map(answer, names), key=rank)


def images_to_show(keep: float) -> float:
    """The fewest whose 95% interval can lie above this share, even if none of them loses."""
    return math.ceil(math.log(0.025) / math.log(keep)) if keep < 1 else math.inf
