"""`evaluate`: what foveation costs a model on a folder or a video, as a `Report`."""

import hashlib
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foveate.errors import OptionError, check_range
from foveate.evaluation.bench import Bench
from foveate.evaluation.cache import CheckedCache
from foveate.evaluation.classification import ClassifierTask
from foveate.evaluation.labels import Example
from foveate.evaluation.report import AGREEMENT, TOP_1, Report
from foveate.evaluation.runner import Mapper, Progress, Stills, Worker, silently
from foveate.evaluation.search import BASELINES
from foveate.evaluation.statistics import RESAMPLES
from foveate.evaluation.study import Study
from foveate.evaluation.videos import Videos, find_videos
from foveate.images.folders import find_images, spread
from foveate.ledger import Link
from foveate.observer.networks.models import Models, as_models
from foveate.observer.observer import VIDEO_BUDGET, check_options
from foveate.observer.presets import PRESETS, PresetSource, find_preset, preset_names
from foveate.options import DEFAULTS, Options, Part, takes_options
from foveate.tasks.classifiers import ClassifierSource, load_classifier
from foveate.tasks.protocol import Task

PER_ROW = ("budget", "preset")
"""The options that differ from row to row of a report."""


@takes_options(parts=Part.ALL, without=(*PER_ROW, "size"))
def evaluate(
    folder: str | os.PathLike[str],
    classifier: ClassifierSource | Task,
    budgets: Sequence[float] | None = None,
    presets: Sequence[PresetSource] | None = None,
    *,
    options: Options,
    keep: float | Sequence[float] = (),
    exact: bool = False,
    limit: int | None = None,
    unlabelled: bool = False,
    video: bool = False,
    link: Link | None = None,
    cache: str | os.PathLike[str] | None = None,
    mapper: Mapper = map,
    progress: Progress = silently,
) -> Report:
    """Measure a classifier or any `Task` on the originals, and behind each preset at each budget.

    The evenly binned camera is always measured too. Without `budgets`, each preset has its own.
    `keep` searches instead for the fewest pixels that keep these shares of the score, by default
    with every preset that the camera can run. `exact` takes no pixel saving from a sample.

    `folder` may also be a video, and with `video` its images are frames. `limit` is the number of
    images, spread evenly, or of each video's first frames. Without labels, or with `unlabelled`,
    the truth is the answer on the original. With a `cache` file, a second call resumes the first.
    """
    source, shares = Path(folder), sorted(set(np.ravel(keep).tolist()))
    for share in shares:
        check_range("keep", share, 0.01, 1, "of the score, such as 0.95")
    if limit is not None:
        check_range("limit", limit, 1, math.inf)
    videos = find_videos(source, video)
    if videos and (options.early_stop or mapper is not map):
        raise OptionError("a video is measured in this process, and without early stop")
    tries_all = bool(shares) and presets is None
    presets = _usual_presets(options, tries_all) if presets is None else presets
    runs = _runs(budgets, presets, options, bool(videos))
    if isinstance(task := classifier, Task):
        _check_early_stop(task, options)
    else:
        loaded = load_classifier(task, provider=options.provider)
        task = ClassifierTask.settled_on(loaded, source, videos, options, unlabelled, limit)

    name, failures = task.name or type(task).__name__, list[str]()
    labels = None if unlabelled or source.is_file() else task.labels(source, failures.append)
    link = replace(link or Link(), profile=options.camera)
    with ExitStack() as stack:
        results = CheckedCache(Path(cache), name, task.record()) if cache else None
        worker = Worker(task, options, results and stack.enter_context(closing(results)))
        if videos:
            scenes: Stills | Videos = Videos(videos, labels, worker, progress, limit)
        else:
            found = dict.fromkeys(find_images(source)) if labels is None else labels
            examples = spread([Example(*each) for each in found.items()], limit)
            scenes = Stills(examples, worker, mapper, progress)
        sample = None if exact or shares else _sample_size(task, len(scenes.originals))
        study = Study(Bench(task, scenes, options), sample)
        if budgets is not None or not shares:
            study.compare(runs)
        if shares:
            study.search(runs, shares, optional=tries_all)
        losses = study.losses(shares[0]) if shares else []

    setup = {"source": source.resolve().name, "video": bool(videos), "limit": limit}
    setup |= {"savings": "sampled" if study.is_sampled else "exact", "resamples": RESAMPLES}
    setup |= {"rate": link.rate, "exposure": link.exposure}
    return Report(
        name,
        AGREEMENT if labels is None and task.measure == TOP_1 else task.measure,
        len(scenes.originals),
        labels is not None,
        study.rows(link),
        failures + scenes.failures,
        {name: value for name, value in options.record().items() if name not in PER_ROW},
        task.record(),
        setup | {"networks": _networks(as_models(options.models))},
        shares,
        [replace(loss, scene=loss.scene.removeprefix(_prefix(source))) for loss in losses],
        study.notes,
    )


def _check_early_stop(task: Task, options: Options) -> None:
    if options.early_stop and type(task).total is not Task.total:
        raise OptionError(
            f"early stop needs one sure answer an image, which {task.measure} has not"
        )


def _sample_size(task: Task, images: int) -> int:
    """Half a pass an image is shared by both rivals, and by the settling of a classifier."""
    spent = 0
    if isinstance(task, ClassifierTask):
        spent = task.settled.passes - min(task.settled.images, images)
    return max((images - 2 * spent) // 4, images // 8)


def _usual_presets(options: Options, every: bool) -> Sequence[PresetSource]:
    """All that the camera can run, or one: that of `options`, or the first that is no rival."""
    runnable = [name for name in preset_names() if PRESETS[name].runs_on(options.camera)]
    if every:
        return runnable
    if options.preset != DEFAULTS.preset:
        return [options.preset]
    return [min(runnable, key=lambda name: name in BASELINES)]


def _runs(
    budgets: Sequence[float] | None,
    presets: Sequence[PresetSource],
    options: Options,
    video: bool,
) -> list[Options]:
    """A checked run for each preset and budget. Either list may also be a single value."""
    runs = []
    for preset in np.ravel(np.array(presets, object)):
        usual = find_preset(preset, options.camera).budget
        own = options.budget or (min(VIDEO_BUDGET, usual) if video else usual)
        shares = np.ravel(own if budgets is None else budgets).tolist()
        asked = (replace(options, preset=preset, budget=share) for share in shares)
        runs += sorted(asked, key=lambda run: run.budget or own)
    if not runs:
        raise OptionError("expected at least one budget and one preset")
    for run in runs:
        check_options(run)
    return runs


def _networks(models: Models) -> dict[str, Any]:
    return {name: digest_of(models.file(name)) for name in Models().manifest | models.manifest}


def digest_of(model: Path) -> str:
    """The start of the file's SHA-256."""
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def _prefix(source: Path) -> str:
    """A page is handed on, so its scenes are named without the folders above them."""
    return f"{source if source.is_dir() else source.parent}{os.sep}"
