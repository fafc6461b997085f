"""Evaluating a classifier over budgets and presets."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import OptionError, check_range
from foveate.evaluation.baseline import with_baseline
from foveate.evaluation.report import Report, summarise
from foveate.evaluation.runner import Mapper, measure
from foveate.evaluation.settling import settle_folder
from foveate.images.folders import spread
from foveate.observer.observer import check_options
from foveate.observer.presets import PresetSource, find_preset
from foveate.options import Options, Part, takes_options
from foveate.tasks.classifiers import ClassifierSource, load_classifier

PER_ROW = ("budget", "preset")
"""The options that differ from row to row of a report."""


@takes_options(parts=Part.ALL, without=(*PER_ROW, "size"))
def evaluate(
    folder: str | os.PathLike[str],
    classifier: ClassifierSource,
    budgets: Sequence[float] | None = None,
    presets: Sequence[PresetSource] | None = None,
    *,
    options: Options,
    limit: int | None = None,
    unlabelled: bool = False,
    mapper: Mapper = map,
) -> Report:
    """Measure a classifier on a folder's originals, and behind each preset at each budget.

    The evenly binned camera is always measured too. `limit` is the number of images to use, spread
    evenly over the folder. Without labels, or with `unlabelled`, top-1 is agreement with the answer
    on the original. Without `budgets`, each preset has its own. With `early_stop`, a budget is the
    most that an image may take; the baseline keeps to fixed budgets.
    """
    runs = _runs(budgets, presets, options)
    for run in runs:
        check_options(run)
    if limit is not None:
        check_range("limit", limit, 1, math.inf)
    judge = load_classifier(classifier, provider=options.provider)
    settled, examples = settle_folder(judge, Path(folder), options, unlabelled)
    judge = settled.classifier
    done = measure(spread(examples, limit), judge, with_baseline(runs, judge.size), mapper=mapper)
    rows, labelled = summarise(done, options.seed), examples[0].label is not None
    shared = {name: value for name, value in options.record().items() if name not in PER_ROW}
    shared["preprocessing"] = settled.record()
    return Report(judge.name, len(done.images), labelled, rows, done.failures, shared)


def _runs(
    budgets: Sequence[float] | None, presets: Sequence[PresetSource] | None, options: Options
) -> list[Options]:
    """A run for each preset and budget. Either list may also be a single value."""
    runs = []
    for preset in np.ravel(np.array(options.preset if presets is None else presets, object)):
        own = options.budget or find_preset(preset).budget
        shares = np.ravel(own if budgets is None else budgets).tolist()
        asked = (replace(options, preset=preset, budget=share) for share in shares)
        runs += sorted(asked, key=lambda run: run.budget or own)
    if not runs:
        raise OptionError("expected at least one budget and one preset")
    return runs
