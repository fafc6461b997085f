"""Classifying, as a task: its score is top-1."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from foveate.arrays import Picture
from foveate.evaluation.labels import find_labels
from foveate.evaluation.refusals import FEW
from foveate.evaluation.report import TOP_1
from foveate.evaluation.settling import Settled, originals_of, settle
from foveate.evaluation.trials import digest
from foveate.evaluation.videos import Video
from foveate.images.folders import find_images, spread
from foveate.options import Options
from foveate.tasks.classifiers import Classifier
from foveate.tasks.protocol import Answer, Labels, Skip, Task

_STRIDE = 5
"""Between the frames of a video that a classifier is tried on."""


class ClassifierTask(Task):
    """A classifier whose preprocessing and class order are settled. `names` are the labels."""

    measure = TOP_1

    def __init__(self, settled: Settled, names: Mapping[Path, str | None]) -> None:
        self.settled, self.classifier = settled, settled.classifier
        self.name, self._names = self.classifier.name, names

    @classmethod
    def settled_on(
        cls,
        classifier: Classifier,
        source: Path,
        videos: Sequence[Video],
        options: Options,
        unlabelled: bool,
        limit: int | None,
    ) -> Self:
        """The images that will be measured are tried first, so that their answers serve twice."""
        names: dict[Path, str | None] = {}
        if not videos or any(video.frames for video in videos):
            names = dict.fromkeys(find_images(source)) if unlabelled else find_labels(source)
        if videos and not any(names.values()):
            # One video may well show one class throughout, which only a few frames are allowed to.
            count = max((FEW - 1) // len(videos), 1)
            reads = (video.read(options, lambda _: None) for video in videos)
            frames = (islice(read, 0, count * _STRIDE, _STRIDE) for read in reads)
            return cls(settle(classifier, ((scene, None) for _, scene in chain(*frames))), {})
        tried = originals_of(names, options, first=spread(list(names), limit))
        return cls(settle(classifier, tried, set(filter(None, names.values()))), names)

    def labels(self, folder: Path, skip: Skip) -> Labels | None:
        outputs = self.settled.outputs
        return {path: outputs[name] for path, name in self._names.items() if name} or None

    def frame(self, scene: Picture) -> Picture:
        return self.classifier.frame(scene)

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        known = [self.settled.answers.get(digest(picture)) for picture in pictures]
        new = [picture for picture, answer in zip(pictures, known, strict=True) if not answer]
        fresh = iter(self.classifier.answers(new) if new else ())
        return [answer or next(fresh) for answer in known]

    def score(self, answer: Answer, truth: int) -> bool:
        return self.classifier.score(answer, truth)

    def record(self) -> dict[str, Any]:
        return self.settled.record()

    def describe(self, value: int) -> str:
        if 0 <= value < len(names := self.classifier.classes):
            return names[value][0]
        labels = (label for label, output in self.settled.outputs.items() if output == value)
        return f"class {next(labels, value)}"
