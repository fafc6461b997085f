"""A task on its scenes. Each run is measured when it is first asked for, and only once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from foveate.errors import ModelError
from foveate.evaluation.runner import Stills, Trial
from foveate.evaluation.statistics import Draws, resampled_mean, resampled_total
from foveate.evaluation.videos import Videos
from foveate.observer.presets import PRESETS, Preset, PresetSource
from foveate.options import Options
from foveate.tasks.protocol import Task

ORIGINAL = "original"


@dataclass(frozen=True, eq=False)
class Series:
    """One run's trial of each scene, and its score."""

    run: Options
    trials: Sequence[Trial]
    score: Draws

    @property
    def budget(self) -> float:
        return self.run.budget or self.share

    @property
    def is_modelled(self) -> bool:
        """Whether the sensor took more samples than it was charged for."""
        return any(trial.totals.samples > trial.totals.pixels_read for trial in self.trials)

    @property
    def share(self) -> float:
        """The mean share that was really read. A budget is only a cap."""
        return fmean(trial.share for trial in self.trials)


class Bench:
    """`series` holds the runs that have been measured on every scene, in that order."""

    def __init__(self, task: Task, scenes: Stills | Videos, options: Options) -> None:
        self.task, self.scenes, self.options = task, scenes, options
        self.is_mean = type(task).total is Task.total
        self.series: list[Series] = []
        trials = [original.trial for original in scenes.originals]
        task.check([trial.score for trial in trials])
        self.original = self._series(Options(1.0, ORIGINAL), trials)
        if not self.original.score[0] > 0 or math.isinf(self.original.score[0]):
            raise ModelError(
                f"{task.name or type(task).__name__} scores {self.original.score[0]:g} on the "
                "originals, so there is nothing to keep. Check its preprocessing and the labels"
            )

    def measure(self, runs: Sequence[Options], stage: str = "") -> list[Series]:
        """`stage` ends the title of their progress."""
        done = [each.run for each in self.series]
        if new := [run for n, run in enumerate(runs) if run not in (*done, *runs[:n])]:
            trials = self.scenes.trials(new, title_of(new) + stage)
            self.series += map(self._series, new, trials, strict=True)
        return [next(each for each in self.series if each.run == run) for run in runs]

    def curve(self, run: Options) -> list[Series]:
        """All that has been measured of this run at any budget, by rising budget."""
        own = (each for each in self.series if replace(each.run, budget=run.budget) == run)
        return sorted(own, key=lambda each: each.budget)

    def _series(self, run: Options, trials: Sequence[Trial]) -> Series:
        scores, seed = [trial.score for trial in trials], self.options.seed
        groups = self.scenes.groups or range(len(trials))
        if self.is_mean:
            return Series(run, trials, resampled_mean(scores, groups, seed))
        return Series(run, trials, resampled_total(self.task.total, scores, groups, seed))


def title_of(runs: Iterable[Options]) -> str:
    return ", ".join(f"{name_of(run.preset)} at {percent(run.budget or 1)}" for run in runs)


def percent(share: float) -> str:
    """To three figures, since a share may be far below 1%."""
    return f"{100 * share:.3g}%"


def name_of(preset: PresetSource) -> str:
    """The name that a preset was given by, or else is registered under, or else its gaze's."""
    if isinstance(preset, str):
        return preset
    own = getattr(preset.gaze, "__name__", None) if isinstance(preset, Preset) else None
    return next((name for name, known in PRESETS.items() if known == preset), own or repr(preset))
