"""An evaluation's figures, as values, a table, JSON and a plot."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from foveate import files
from foveate.errors import needs
from foveate.escaping import for_terminal
from foveate.evaluation.fidelity import psnr
from foveate.evaluation.statistics import Estimate, estimate, pixel_saving, ratio, resampled
from foveate.evaluation.trials import FrontEnd, Trial

if TYPE_CHECKING:
    from rich.table import Table

BASELINE, ORIGINAL = "uniform", "original"


@dataclass(frozen=True)
class Row:
    """One front end. PSNR is that of the mean squared error over all images; None is undefined."""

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

    @property
    def name(self) -> str:
        return f"{self.preset}, early stop" if self.early_stop else self.preset


@dataclass(frozen=True)
class Report:
    """Unless `labelled`, `top1` is agreement with the classifier's answer on the original."""

    classifier: str
    images: int
    labelled: bool
    rows: list[Row]
    failures: list[str]

    @property
    def measure(self) -> str:
        return "top-1" if self.labelled else "agreement"

    def row(self, preset: str, budget: float = 1.0, early_stop: bool | None = None) -> Row:
        """Only the baseline can be there both ways; by default it is without early stop."""
        rows = (row for row in self.rows if early_stop in (None, row.early_stop))
        return {(row.preset, row.budget): row for row in rows}[preset, budget]

    def to_json(self) -> str:
        return json.dumps({"version": 1, **asdict(self)}, indent=2)

    def table(self) -> Table:
        from rich.table import Table  # a server imports this module, and prints no table
        from rich.text import Text

        title = f"{self.classifier} on {self.images} images, with 95% intervals"
        table = Table(
            *("preset", "pixels", "glimpses", f"{self.measure} %", "kept %"),
            *("PSNR", "SSIM", "pixel saving"),
            title=Text(for_terminal(title)),
            box=None,
            pad_edge=False,
        )
        for row in self.rows:
            table.add_row(
                row.name,
                f"{row.share:.1%}",
                f"{row.glimpses:.1f}",
                interval(row.top1, 100),
                interval(row.kept, 100),
                "" if row.psnr is None else f"{row.psnr:.1f}",
                "" if row.ssim is None else f"{row.ssim:.3f}",
                interval(row.pixel_saving),
            )
        return table

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw accuracy against pixels read, in the format of the path's suffix."""
        with needs("train", "A plot"):
            from foveate.evaluation.plots import accuracy_figure
        with files.replacing(Path(path)) as draft:
            accuracy_figure([self]).savefig(draft, dpi=150)


def interval(figure: Estimate | None, scale: float = 1) -> str:
    if figure is None:
        return ""
    return f"{figure.value * scale:.1f} ({figure.low * scale:.1f}–{figure.high * scale:.1f})"


def summarise(trials: Mapping[FrontEnd | None, Sequence[Trial]], seed: int = 0) -> list[Row]:
    hits = [np.array([trial.hit for trial in series]) for series in trials.values()]
    top1 = dict(zip(trials, resampled(hits, seed), strict=True))
    share = {key: fmean(trial.share for trial in series) for key, series in trials.items()}
    rival = [(share[key], top1[key]) for key in trials if is_rival(key)]

    def row(key: FrontEnd | None) -> Row:
        series = trials[key]
        return Row(
            key.preset if key else ORIGINAL,
            key.budget if key else 1.0,
            share[key],
            fmean(trial.glimpses for trial in series),
            estimate(top1[key]),
            estimate(ratio(top1[key], top1[None])),
            _finite(psnr(fmean(trial.mse for trial in series))),
            _finite(fmean(trial.ssim for trial in series)),
            None if is_rival(key) else estimate(pixel_saving(share[key], top1[key], rival)),
            key.early_stop if key else False,
        )

    return [row(key) for key in trials]


def is_rival(key: FrontEnd | None) -> bool:
    """The original and the evenly binned camera at a fixed budget: what savings are taken from."""
    return key is None or (key.preset == BASELINE and not key.early_stop)


def _finite(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None
