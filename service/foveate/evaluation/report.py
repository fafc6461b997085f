"""An evaluation's figures, as values, a table, JSON and a plot."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.table import Table
from rich.text import Text

from foveate import __version__, files
from foveate.errors import needs
from foveate.escaping import for_terminal
from foveate.evaluation.baseline import is_baseline, pixel_saving
from foveate.evaluation.fidelity import psnr
from foveate.evaluation.runner import Measurements, Trial
from foveate.evaluation.statistics import Draws, Estimate, estimate, ratio, resampled
from foveate.observer.presets import PRESETS, Preset, PresetSource
from foveate.options import Options

ORIGINAL = "original"


@dataclass(frozen=True)
class Row:
    """One run's figures. PSNR is of the mean squared error over all images. None is undefined.

    `pixel_saving` is against `uniform`, and `binned_saving` against `binned`.
    """

    preset: str
    budget: float
    share: float
    glimpses: float
    top1: Estimate | None
    kept: Estimate | None
    psnr: float | None
    ssim: float | None
    pixel_saving: Estimate | None
    early_stop: bool = False
    binned_saving: Estimate | None = None

    @property
    def name(self) -> str:
        return f"{self.preset}, early stop" if self.early_stop else self.preset


@dataclass(frozen=True)
class Report:
    """Unless `labelled`, `top1` is agreement with the classifier's answer on the original.

    `options` holds the options that all rows share.
    """

    classifier: str
    images: int
    labelled: bool
    rows: list[Row]
    failures: list[str]
    options: Mapping[str, Any]

    @property
    def measure(self) -> str:
        return "top-1" if self.labelled else "agreement"

    def row(self, preset: str, budget: float = 1.0, early_stop: bool | None = None) -> Row:
        """If a report has a row both with and without early stop, the default is without."""
        rows = (row for row in self.rows if early_stop in (None, row.early_stop))
        return {(row.preset, row.budget): row for row in rows}[preset, budget]

    def to_json(self) -> str:
        return json.dumps({"version": 1, "foveate": __version__, **asdict(self)}, indent=2)

    def table(self) -> Table:
        title = f"{self.classifier} on {self.images} images, with 95% intervals"
        table = Table(
            *("preset", "pixels", "glimpses", f"{self.measure} %", "kept %"),
            *("PSNR", "SSIM", "saving on uniform", "on binned"),
            title=Text(for_terminal(title)),
            box=None,
            pad_edge=False,
        )
        for row in self.rows:
            table.add_row(
                Text(for_terminal(row.name)),
                f"{row.share:.1%}",
                f"{row.glimpses:.1f}",
                interval(row.top1, 100),
                interval(row.kept, 100),
                "" if row.psnr is None else f"{row.psnr:.1f}",
                "" if row.ssim is None else f"{row.ssim:.3f}",
                interval(row.pixel_saving),
                interval(row.binned_saving),
            )
        return table

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw accuracy against pixels read, in the format of the path's suffix."""
        with needs("train", "A plot"):
            from foveate.evaluation.plots import accuracy_figure
        original, *rows = self.rows
        points = [(row.name, row.share, row.top1) for row in rows if row.top1]
        title, best = f"{self.classifier}, {self.images} images", original.top1
        with files.replacing(Path(path)) as draft:
            accuracy_figure({title: (best, points)}, self.measure).savefig(draft, dpi=150)


def interval(figure: Estimate | None, scale: float = 1) -> str:
    if figure is None:
        return ""
    return f"{figure.value * scale:.1f} ({figure.low * scale:.1f}–{figure.high * scale:.1f})"


def summarise(done: Measurements, seed: int = 0) -> list[Row]:
    """A row for the originals, and one for each run. A trial's score must be a number."""
    runs = [Options(1.0, ORIGINAL), *done.runs]
    series = [done.originals, *map(done.trials, done.runs)]
    top1s = resampled([[trial.score for trial in trials] for trials in series], seed)
    shares = [fmean(trial.share for trial in trials) for trials in series]

    def saving(run: Options, share: float, top1: Draws, rival: str) -> Estimate | None:
        on_curve = [
            each is runs[0] or (is_baseline(each) and each.preset == rival) for each in runs
        ]
        curve = list(compress(zip(shares, top1s, strict=True), on_curve))
        a_rival = is_baseline(run) and run.preset in (rival, "uniform")
        compared = run is not runs[0] and not a_rival and len(curve) > 1
        return estimate(pixel_saving(share, top1, curve)) if compared else None

    def row(run: Options, trials: Sequence[Trial], share: float, top1: Draws) -> Row:
        return Row(
            _name(run.preset),
            run.budget or share,
            share,
            fmean(trial.glimpses for trial in trials),
            estimate(top1),
            estimate(ratio(top1, top1s[0])),
            _finite(psnr(fmean(trial.mse for trial in trials))),
            _finite(fmean(trial.ssim for trial in trials)),
            saving(run, share, top1, "uniform"),
            run.early_stop,
            saving(run, share, top1, "binned"),
        )

    return list(map(row, runs, series, shares, top1s, strict=True))


def _name(preset: PresetSource) -> str:
    """The name that a preset was given by, or else is registered under, or else its gaze's."""
    if isinstance(preset, str):
        return preset
    own = getattr(preset.gaze, "__name__", None) if isinstance(preset, Preset) else None
    return next((name for name, known in PRESETS.items() if known == preset), own or repr(preset))


def _finite(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None
