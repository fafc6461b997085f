"""Detecting, as a task: its score is COCO's mAP, which faster-coco-eval computes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from foveate.arrays import Picture
from foveate.errors import LabelError, check_range
from foveate.evaluation.box_labels import has_box_labels, read_box_labels
from foveate.evaluation.labels import plain
from foveate.tasks.boxes import Box, corners
from foveate.tasks.detectors import THRESHOLD, DetectorSource, counts, load_detector
from foveate.tasks.protocol import Answer, Labels, Skip, Task

MAX_BOXES = 100
"""The boxes of each class that count in one image, as in COCO."""
_NAMES_SHOWN = 5
_ZOOM = 4
"""The most that the page enlarges a scene, to show its targets."""

type Rows = Sequence[Sequence[Any]]
"""Boxes as JSON values: the fields of each `Box`."""


class Truth(NamedTuple):
    """On an `ignored` box, a detector is neither right nor wrong."""

    boxes: Sequence[Box]
    ignored: Sequence[Box] = ()


class BoxTask(Task):
    """A model that gives boxes. Without labels, those of an original from `threshold` are true."""

    def __init__(self, detector: DetectorSource, threshold: float = THRESHOLD) -> None:
        check_range("threshold", threshold, 0, 1)
        self.detector, self.threshold = load_detector(detector), threshold
        self.name = self.detector.name

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        return [Answer([astuple(box) for box in self.find(each)]) for each in pictures]

    def find(self, picture: Picture) -> Sequence[Box]:
        """A model's own boxes are left as they are, so that its score is its own."""
        detector, picture = self.detector, picture.copy()
        if detector.predict_any_size:
            return replace(detector, predict=detector.predict_any_size).boxes(picture)
        if detector.gives_candidates:
            return detector.find(picture, 0)
        return detector.find(picture, 0, overlap=1) if detector.size else detector.boxes(picture)

    def record(self) -> dict[str, Any]:
        return {"size": self.detector.size, "threshold": self.threshold}

    def illustrate(self, picture: Picture, value: Rows, truth: Truth | Rows) -> Picture:
        """The part of the scene that holds its targets, with the confident boxes drawn."""
        image = Image.fromarray(picture)
        view = _round_targets(self.truth(truth).boxes, Box(0, 0, *image.size))
        scale = max(image.size) / max(view.width, view.height)
        size = max(round(view.width * scale), 1), max(round(view.height * scale), 1)
        image = image.resize(size, Image.Resampling.BICUBIC, view.edges)
        pen = ImageDraw.Draw(image)
        for box in self.confident(value):
            edges = box.moved(-view.left, -view.top).scaled(scale, scale).edges
            pen.rectangle(edges, outline=(255, 214, 0), width=max(size) // 300 + 1)
        return np.asarray(image)

    def confident(self, rows: Rows) -> list[Box]:
        return [box for row in rows if counts(box := Box(*row), self.threshold)]

    def truth(self, given: Truth | Rows) -> Truth:
        return given if isinstance(given, Truth) else Truth(self.confident(given))


def _round_targets(targets: Sequence[Box], frame: Box) -> Box:
    """The smallest view of the frame's shape that holds the targets with a margin."""
    if not any(box.area for box in targets):
        return frame
    edges, sides = corners(targets), np.array([frame.width, frame.height])
    start, end = edges[:, :2].min(0), edges[:, 2:].max(0)
    size = sides * np.clip(1.5 * ((end - start) / sides).max(), 1 / _ZOOM, 1)
    corner = np.clip((start + end - size) / 2, 0, sides - size)
    return Box(*corner.tolist(), *np.minimum(corner + size, sides).tolist())


class DetectorTask(BoxTask):
    """With `any_class`, a box counts whatever its class, as does one that has none."""

    measure = "mAP"

    def __init__(
        self, detector: DetectorSource, threshold: float = THRESHOLD, any_class: bool = False
    ) -> None:
        super().__init__(detector, threshold)
        self.any_class = any_class

    def labels(self, folder: Path, skip: Skip) -> Labels | None:
        if not has_box_labels(folder):
            return None
        return {
            each.path: Truth(each.boxes, each.ignored) for each in read_box_labels(folder, skip)
        }

    def score(self, answer: Answer, truth: Truth | Rows) -> tuple[list[Box], Truth]:
        return [Box(*row) for row in answer.value], self.truth(truth)

    def total(self, scores: Sequence[tuple[list[Box], Truth]]) -> float:
        return mean_average_precision(scores, self.any_class)

    def check(self, scores: Sequence[tuple[list[Box], Truth]]) -> None:
        """Boxes in the right places, nearly all of the wrong class, mean that the names differ."""
        found = [box for boxes, _ in scores for box in boxes]
        true = [box for _, truth in scores for box in truth.boxes]
        if found and not any(box.label for box in found):
            self.any_class = True
        if self.total(scores) < 0.1 * mean_average_precision(scores, any_class=True):
            raise LabelError(
                f"{self.name} finds the targets, but calls them {_some(found)} where the labels "
                f"have {_some(true)}. Name its classes with --classes, or pass --any-class"
            )

    def record(self) -> dict[str, Any]:
        return super().record() | {"any_class": self.any_class}

    def describe(self, value: Rows) -> str:
        boxes = self.confident(value)
        names = f": {_some(boxes)}" if any(box.label for box in boxes) else ""
        return f"{len(boxes)} found{names}"


def _some(boxes: Iterable[Box]) -> str:
    names = list(dict.fromkeys(box.label or "nothing" for box in boxes))
    return ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)


def mean_average_precision(
    images: Sequence[tuple[Sequence[Box], Truth]], any_class: bool = False
) -> float:
    """Over the true classes, and overlaps of 0.5 to 0.95. NaN if there is no true box."""
    from faster_coco_eval import COCO, COCOeval_faster

    true = [box for _, truth in images for box in (*truth.boxes, *truth.ignored)]
    classes = _Classes(() if any_class else true)

    def dataset(boxes: Iterable[tuple[int, Box, bool]]) -> Any:
        annotations = [
            {"id": number, "image_id": image, "category_id": classes.number(box), "area": box.area}
            | {"bbox": [box.left, box.top, box.width, box.height], "score": box.score}
            | {"iscrowd": int(is_ignored)}
            for number, (image, box, is_ignored) in enumerate(boxes, 1)
        ]
        pictures = [{"id": image} for image in range(len(images))]
        categories = [{"id": number} for number in range(classes.count)]
        return COCO({"images": pictures, "annotations": annotations, "categories": categories})

    evaluation = COCOeval_faster(
        dataset(
            (n, box, is_ignored)
            for n, (_, truth) in enumerate(images)
            for boxes, is_ignored in ((truth.boxes, False), (truth.ignored, True))
            for box in boxes
        ),
        dataset((n, box, False) for n, (found, _) in enumerate(images) for box in found),
        "bbox",
    )
    settings = evaluation.params  # boxes of all sizes together, which is the first of its ranges
    settings.maxDets, settings.areaRng = [MAX_BOXES], settings.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    precisions = evaluation.eval["precision"]
    return float(known.mean()) if (known := precisions[precisions > -1]).size else math.nan


class _Classes:
    """Numbers the true classes. A box is matched by its name, or by its number if a side has none.

    A box of no true class gets `count`, which is not scored. With no true boxes, all get 0.
    """

    def __init__(self, true: Sequence[Box]) -> None:
        firsts = {plain(box.label or ""): box for box in true}
        self.count = max(len(firsts), 1)
        self._by_name = {name: number for number, name in enumerate(firsts)}
        self._by_id = {box.class_id: (n, _is_named(box)) for n, box in enumerate(firsts.values())}

    def number(self, box: Box) -> int:
        if not self._by_name:
            return 0
        if (number := self._by_name.get(plain(box.label or ""))) is not None:
            return number
        number, is_named = self._by_id.get(box.class_id, (self.count, False))
        return self.count if box.class_id is None or (is_named and _is_named(box)) else number


def _is_named(box: Box) -> bool:
    return box.label != str(box.class_id)
