"""The scenes that lost most, each as it is and behind a few runs."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from PIL import Image

from foveate.arrays import Picture
from foveate.evaluation.bench import ORIGINAL, Bench, Series, name_of, percent
from foveate.options import Options

SCENES = 6
MAX_SIDE = 640
MAX_WORDS = 200
"""The characters of an answer that are kept."""


@dataclass(frozen=True)
class View:
    """A picture, as a JPEG in base64, and what the model said of it."""

    title: str
    answer: str
    score: float | None
    picture: str | None = None


@dataclass(frozen=True)
class Loss:
    """`views` begins with the original."""

    scene: str
    views: list[View]

    def without_pictures(self) -> Self:
        return replace(self, views=[replace(view, picture=None) for view in self.views])


def find_losses(bench: Bench, ours: Series, beside: Sequence[Options]) -> list[Loss]:
    """Of scenes that lost alike, those come first whose original the model was surest of."""
    task, scenes = bench.task, bench.scenes
    drops = {
        n: (task.total([before.score]) - task.total([after.score]), before.confidence)
        for n, (before, after) in enumerate(zip(bench.original.trials, ours.trials, strict=True))
    }
    lost = sorted((n for n in drops if drops[n][0] > 0), key=drops.__getitem__, reverse=True)
    if scenes.groups:  # a video's next frame would show the same again
        groups = [scenes.groups[n] for n in lost]
        lost = [lost[groups.index(group)] for group in dict.fromkeys(groups)]
    losses = {n: Loss(scenes.name(n), []) for n in lost[:SCENES]}
    for run in (None, ours.run, *beside):
        for n, (picture, answer) in zip(losses, scenes.views(run, list(losses)), strict=True):
            truth = scenes.originals[n].truth
            score = float(task.total([task.score(answer, truth)]))
            view = View(
                f"{name_of(run.preset)}, within {percent(run.budget or 1)}" if run else ORIGINAL,
                task.describe(answer.value)[:MAX_WORDS],
                None if math.isnan(score) else score,
                _thumbnail(task.illustrate(picture, answer.value, truth)),
            )
            losses[n].views.append(view)
    return list(losses.values())


def _thumbnail(picture: Picture) -> str:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.save(file, "JPEG", quality=90, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()
