"""Evaluating a classifier over budgets and presets."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from foveate.errors import ImageError, OptionError
from foveate.evaluation.labels import Example, find_examples
from foveate.evaluation.report import BASELINE, Report, is_rival, summarise
from foveate.evaluation.trials import FrontEnd, Rig, Trial, Trials, run_trials
from foveate.images.folders import find_images, spread
from foveate.observer.networks.models import ModelSource
from foveate.observer.policies import Policy
from foveate.observer.presets import find_preset
from foveate.options import Options
from foveate.tasks.classifiers import Classifier, ClassifierSource, load_classifier

BATCH = 8
BASELINE_BUDGETS = (0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.3, 0.41, 0.6)
"""Where the evenly binned camera is also measured, to find the pixels that it needs to match us."""

type Mapper = Callable[
    [Callable[[Sequence[Example]], Trials], Sequence[Sequence[Example]]], Iterable[Trials]
]
"""Runs the work on each batch, and gives the results in order, as `map` does."""


def evaluate(
    folder: str | os.PathLike[str],
    classifier: ClassifierSource,
    budgets: Sequence[float] | None = None,
    presets: Sequence[str] = ("default",),
    *,
    early_stop: bool = False,
    seed: int = 0,
    models: ModelSource = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    shake: int = 0,
    limit: int | None = None,
    unlabelled: bool = False,
    mapper: Mapper = map,
) -> Report:
    """Measure a classifier on a folder's originals, and behind each preset at each budget.

    The evenly binned camera is always measured too. `limit` takes so many images, spread evenly
    over the folder. Without labels, or with `unlabelled`, top-1 is agreement with the original.
    Without `budgets`, each preset has its own. With `early_stop`, a budget is the most that an
    image may take; the baseline keeps to fixed ones.
    """
    front_ends = _front_ends(budgets, presets, early_stop)
    rig = Rig(Options(seed=seed).seed, models, policy, noise, shake)
    if limit is not None and limit < 1:
        raise OptionError(f"limit must be 1 or more, got {limit}")
    judge = load_classifier(classifier)
    examples = (
        [Example(path) for path in find_images(Path(folder))]
        if unlabelled
        else find_examples(Path(folder), judge.classes)
    )
    done = gather(spread(examples, limit), judge, front_ends, rig, mapper)
    if not (trials := done.by_front_end):
        raise ImageError(f"no image in {folder} could be read; the first: {done.failures[0]}")
    labelled = examples[0].label is not None
    return Report(judge.name, len(trials[None]), labelled, summarise(trials, seed), done.failures)


def gather(
    examples: Sequence[Example],
    classifier: Classifier,
    front_ends: Sequence[FrontEnd],
    rig: Rig,
    mapper: Mapper = map,
) -> Trials:
    """Every example's trials, run a batch at a time."""
    work = partial(run_trials, classifier=classifier, front_ends=front_ends, rig=rig)
    trials: dict[FrontEnd | None, list[Trial]] = defaultdict(list)
    failures: list[str] = []
    for done in mapper(work, [examples[n : n + BATCH] for n in range(0, len(examples), BATCH)]):
        failures += done.failures
        for front_end, batch in done.by_front_end.items():
            trials[front_end] += batch
    return Trials(dict(trials), failures)


def _front_ends(
    budgets: Sequence[float] | None, presets: Sequence[str], early_stop: bool
) -> list[FrontEnd]:
    def budgets_of(preset: str) -> list[float]:
        own = find_preset(preset).budget
        return sorted(
            {
                Options(n).budget or own
                for n in np.ravel(own if budgets is None else budgets).tolist()
            }
        )

    asked = [
        FrontEnd(preset, budget, early_stop)
        for preset in dict.fromkeys(np.ravel(presets).tolist())
        for budget in budgets_of(preset)
    ]
    if not asked:
        raise OptionError("expected at least one budget and one preset")
    ours, shares = [each for each in asked if not is_rival(each)], {each.budget for each in asked}
    least = min(shares) / (4 if early_stop else 2)
    shares.update(budget for budget in BASELINE_BUDGETS if ours and budget >= least)
    return ours + [FrontEnd(BASELINE, budget) for budget in sorted(shares)]
