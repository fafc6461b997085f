"""Scenes with boxes to train on: from the user's labels, or from the user's detector."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

from foveate.arrays import Picture
from foveate.camera.windows import View, Window
from foveate.errors import FoveateError, LabelError
from foveate.evaluation.box_labels import read_box_labels
from foveate.evaluation.cache import ResultCache
from foveate.images import read_scene
from foveate.images.clips import frames_of
from foveate.images.folders import find_images, spread
from foveate.tasks.boxes import Box, Corners, corners
from foveate.tasks.detecting import find_on_sheets
from foveate.tasks.detectors import Detector
from foveate_training.jobs import Job

LABELS = "labels.sqlite"
"""Among a job's checkpoints, the detector's answers so far."""


class BoxedScene(NamedTuple):
    """A scene, its targets, and the boxes in which it does not matter what is found."""

    pixels: Picture
    targets: Corners
    ignored: Corners


def labelled(job: Job, classes: Collection[str]) -> Iterator[BoxedScene]:
    """The folder's scenes and their true boxes: those of these classes, or else all."""
    scenes = spread(read_box_labels(job.photos, job.skip), job.limit)
    _check_classes(classes, (box for scene in scenes for box in scene.boxes))
    for scene in scenes:
        try:
            pixels = read_scene(scene.path)
        except FoveateError as error:
            job.skip(f"{scene.path}: {error}")
            continue
        yield BoxedScene(pixels, _wanted(scene.boxes, classes), corners(scene.ignored))


def detected(
    job: Job, classes: Collection[str], detector: Detector, threshold: float
) -> Iterator[BoxedScene]:
    """The scenes of a folder or a video, and what the detector finds in each at full resolution.

    Its answers are kept with the checkpoints, so a run that resumes does not ask again.
    """

    def answers(scenes: Sequence[Picture]) -> list[list[dict[str, Any]]]:
        (scene,) = scenes
        whole = View(Window(0, 0, scene.shape[1], scene.shape[0], 1), scene)
        return [[asdict(box) for box in find_on_sheets(detector, [whole], threshold)]]

    job.begin()
    found: list[Box] = []
    with closing(ResultCache(job.checkpoints / LABELS, job.command)) as cache:
        for scene in _unlabelled(job):
            boxes = [Box(**each) for each in cache.results("boxes", [scene], answers)[0]]
            found += boxes
            yield BoxedScene(scene, _wanted(boxes, classes), corners([]))
    _check_classes(classes, found)


def _unlabelled(job: Job) -> Iterator[Picture]:
    if not job.photos.is_dir():
        step = ceil(sum(1 for _ in frames_of(job.photos)) / job.limit)
        yield from map(read_scene, islice(frames_of(job.photos), 0, None, step))
        return
    for path in spread(find_images(job.photos), job.limit):
        try:
            yield read_scene(path)
        except FoveateError as error:
            job.skip(f"{path}: {error}")


def _wanted(boxes: Iterable[Box], classes: Collection[str]) -> Corners:
    return corners(box for box in boxes if not classes or box.label in classes)


def _check_classes(classes: Collection[str], boxes: Iterable[Box]) -> None:
    known = {box.label for box in boxes if box.label}
    if unknown := sorted(set(classes) - known):
        there = ", ".join(sorted(known)) or "none"
        raise LabelError(f"no box is of the class {unknown[0]!r}; the classes there are: {there}")
