"""A classifier's answers on a sample of the originals, and how well they fit.

With labels, a way of preparing the input fits if the answers are right. Without, it fits if the
answers hold when the picture is shifted, and differ between pictures. Confidence alone is no
guide: an input that is far too large makes a model certain, and wrong.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import batched, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ModelError
from foveate.stopping import certainty
from foveate.tasks.classifiers import Classifier
from foveate.tasks.protocol import Answer

BATCH = 8
FIRST, ENOUGH, MOST = 16, 128, 256
"""The sample's sizes: at first, for a second look at a default, and at most."""
CLEAR, LIKELY = 3.0, 2.0
"""Leads, in standard errors: one that ends a trial early, and one that decides it at the end."""
SHUFFLES = 2000

type Figures = NDArray[np.float64]
"""One for each picture of the sample."""
type Order = Mapping[str, int]
"""The output of each label."""


@dataclass(frozen=True)
class Answers:
    """Each picture's top class, and its probabilities unless the model gives bare class numbers."""

    top: NDArray[np.intp]
    chances: NDArray[np.float32] | None

    @property
    def outputs(self) -> int | None:
        return None if self.chances is None else self.chances.shape[1]


@dataclass(frozen=True)
class Fit:
    """`hits` are the right or the steady answers. `merit` also counts their probabilities."""

    top: NDArray[np.intp]
    hits: Figures
    merit: Figures

    def lead(self, other: Fit) -> float:
        """By how many standard errors its merit is the higher."""
        return lead(self.merit, other.merit)

    def differs(self, other: Fit) -> bool:
        return bool((self.top != other.top).any())


def lead(ours: Figures, theirs: Figures) -> float:
    """The mean of paired differences ÷ its standard error, were the true mean 0."""
    differences = ours - theirs
    return float(differences.sum() / (math.hypot(*differences) or 1))


class Sample:
    """The first of some scenes and their labels, read when needed. No pass is made twice."""

    def __init__(self, originals: Iterable[tuple[Picture, str | None]], side: int) -> None:
        self._originals, self._side = iter(originals), side
        self.scenes: list[Picture] = []
        self.labels: list[str | None] = []
        self._passes: dict[tuple[object, bytes], tuple[Any, NDArray[Any]]] = {}
        self._frames: dict[object, list[Picture]] = {}

    def __len__(self) -> int:
        return len(self.scenes)

    def grow(self, count: int) -> bool:
        """Hold `count` scenes, if there are as many. Returns whether any was added."""
        before = len(self)
        for scene, label in islice(self._originals, max(count - before, 0)):
            factor = min(scene.shape[:2]) // (2 * self._side)  # to bound the memory
            self.scenes.append(np.asarray(Image.fromarray(scene).reduce(max(factor, 1))))
            self.labels.append(label)
        return len(self) > before

    def double(self, most: int = MOST) -> bool:
        return len(self) < most and self.grow(2 * len(self))

    def framed(self, classifier: Classifier) -> list[Picture]:
        framing = classifier.framing and id(classifier.framing), classifier.crop, classifier.squash
        framed = self._frames.setdefault((*framing, classifier.shape), [])
        framed += map(classifier.frame, self.scenes[len(framed) :])
        return framed

    def answers(self, classifier: Classifier, shifted: bool = False) -> Answers:
        framed = self.framed(classifier)
        pictures = list(map(_shifted, framed)) if shifted else framed
        keys = [(classifier.normalisation, digest(picture)) for picture in pictures]
        new = {
            key: each for key, each in zip(keys, pictures, strict=True) if key not in self._passes
        }
        for batch in batched(new, BATCH, strict=False):
            rows = classifier.scores(np.stack([new[key] for key in batch]))
            for key, (numbers, chances) in zip(batch, map(classifier.weigh, rows), strict=True):
                self._passes[key] = numbers[chances.argmax()], chances.astype(np.float32)
        top, table = zip(*(self._passes[key] for key in keys), strict=True)
        return Answers(np.array(top), np.array(table, np.float32) if len(table[0]) > 1 else None)

    @property
    def passes(self) -> int:
        return len(self._passes)

    def known(self, classifier: Classifier) -> dict[bytes, Answer]:
        """What the classifier, so normalised, has said of each picture, by its `digest`."""
        return {
            key: Answer(int(top), certainty(chances.tolist()), len(chances))
            if len(chances) > 1
            else Answer(int(top))
            for (normalisation, key), (top, chances) in self._passes.items()
            if normalisation == classifier.normalisation
        }

    def truths(self, order: Order) -> NDArray[np.intp]:
        return np.array([order[str(label)] for label in self.labels], np.intp)

    def fit(self, classifier: Classifier, order: Order | None) -> Fit:
        """With no `order`, labels are not used."""
        own = self.answers(classifier)
        if order is None:
            other = self.answers(classifier, shifted=True)
            hits = _above_others(own.top[:, None] == other.top)
            if own.chances is None or other.chances is None:
                return Fit(own.top, hits, hits)
            return Fit(own.top, hits, hits + _above_others(own.chances @ other.chances.T) / 2)
        truths = self.truths(order)
        hits = (own.top == truths).astype(np.float64)
        right = hits if own.chances is None else own.chances[np.arange(len(self)), truths]
        return Fit(own.top, hits, hits + np.log(right + 0.01) / 3)

    def luck(self, classifier: Classifier, order: Order) -> float:
        """How often it is right as many times with its answers shuffled.

        Shuffling changes nothing where all labels are the same, so its answers are then drawn.
        """
        own, truths, random = self.answers(classifier), self.truths(order), np.random.default_rng(0)
        guesses = random.permuted(np.tile(own.top, (SHUFFLES, 1)), axis=1)
        if (truths == truths[0]).all():
            guesses = truths[0] + random.integers(own.outputs or 2, size=guesses.shape)
        return float(((guesses == truths).sum(1) >= (own.top == truths).sum()).mean())

    def better(
        self,
        default: Classifier,
        rivals: Iterable[Classifier],
        order: Order | None,
        gain: float = 0.02,
        margin: float = CLEAR,
        most: int = ENOUGH,
    ) -> Classifier | None:
        """A rival with `gain` more hits, and a lead of `margin`. It doubles while one may come."""
        if order and len(self) >= most and self.fit(default, order).hits.mean() > 1 - gain:
            return None
        rivals = [rival for rival in rivals if not self._soon_behind(rival, default, order)]
        while True:
            own, hopeful = self.fit(default, order), []
            for rival in rivals:
                with suppress(ModelError):  # the model may not take pictures of that size
                    if own.differs(fit := self.fit(rival, order)) and own.lead(fit) < LIKELY:
                        hopeful.append((rival, fit))
            for rival, fit in sorted(hopeful, key=lambda each: -each[1].merit.sum()):
                if fit.lead(own) >= margin and (fit.hits - own.hits).mean() >= gain:
                    return rival
            if not hopeful or not self.double(most):
                return None
            rivals = [rival for rival, _ in hopeful]

    def _soon_behind(self, rival: Classifier, default: Classifier, order: Order | None) -> bool:
        """Whether the first few scenes rule a rival out, which saves its passes on the rest."""
        part, count = copy(self), FIRST
        with suppress(ModelError):
            while (count := 2 * count) < len(self):
                part.scenes, part.labels = self.scenes[:count], self.labels[:count]
                part._frames = {}
                if part.fit(default, order).lead(part.fit(rival, order)) >= CLEAR:
                    return True
        return False


def digest(picture: Picture) -> bytes:
    return hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).digest()


def _above_others(agreement: NDArray[Any]) -> Figures:
    """Each picture's agreement with its own shifted copy, less that with the others' copies."""
    own = np.diag(agreement).astype(np.float64)
    return np.asarray(own - (agreement.sum(1) - own) / max(len(own) - 1, 1))


def _shifted(picture: Picture) -> Picture:
    height, width, _ = picture.shape
    box = 0.1 * width, 0.03 * height, 0.97 * width, 0.9 * height
    return np.asarray(
        Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR, box)
    )
