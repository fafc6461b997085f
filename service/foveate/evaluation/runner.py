"""The one runner: it measures a task on some images, behind each of several runs of the loop."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain
from typing import Any, NamedTuple

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.episode import Result
from foveate.errors import FoveateError, ImageError
from foveate.evaluation.cache import Compute, ResultCache, fingerprint
from foveate.evaluation.fidelity import mse, ssim
from foveate.evaluation.labels import Example
from foveate.options import Options
from foveate.stopping import Inquiry
from foveate.tasks.protocol import Answer, Task

BATCH = 8

type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Does the work on each batch, and gives the results in order, as `map` does."""


class Trial(NamedTuple):
    """One picture: the task's score, what was read, and how close it is to the scene."""

    score: Any
    share: float = 1.0
    glimpses: int = 1
    mse: float = 0.0
    ssim: float = 1.0
    readout_bytes: int = 0
    sample_bytes: int = 0


class MeasuredImage(NamedTuple):
    """`steps` holds, for each run, the trials of this image's pictures in their order."""

    label: Any
    original: Trial
    steps: list[list[Trial]]


@dataclass(frozen=True)
class Measurements:
    """`failures` has a line for each image that could not be read."""

    runs: Sequence[Options]
    images: Sequence[MeasuredImage]
    failures: list[str]

    @property
    def originals(self) -> list[Trial]:
        return [image.original for image in self.images]

    def trials(self, run: Options, step: int = -1) -> list[Trial]:
        """Each image's trial in this run. Only a stepwise run has steps before the last."""
        place = self.runs.index(run)
        return [image.steps[place][step] for image in self.images]


def measure(
    examples: Sequence[Example],
    task: Task[Any],
    runs: Sequence[Options],
    *,
    stepwise: Collection[Options] = (),
    cache: ResultCache | None = None,
    mapper: Mapper = map,
) -> Measurements:
    """Score the task on each original, and on the picture that each run makes of it.

    Runs that are also in `stepwise` are scored after each of early stop's steps, and never stop.
    All runs share each scene, so the first run's options say how images are read.
    """
    runs = [run for n, run in enumerate(runs) if run not in runs[:n]]
    plan = [(run, run in stepwise, fingerprint(run) if cache else None) for run in runs]
    batches = list(batched(examples, BATCH, strict=False))
    done = list(chain.from_iterable(mapper(_Worker(task, plan, cache), batches)))
    failures = [each for each in done if isinstance(each, str)]
    if not (images := [each for each in done if isinstance(each, MeasuredImage)]):
        raise ImageError(f"no image could be read; the first: {failures[0]}")
    return Measurements(runs, images, failures)


@dataclass(frozen=True)
class _Worker:
    """Measures one batch. `plan` holds each run, whether it is stepwise, and its fingerprint."""

    task: Task[Any]
    plan: Sequence[tuple[Options, bool, bytes | None]]
    cache: ResultCache | None

    def __call__(self, examples: Sequence[Example]) -> list[MeasuredImage | str]:
        scenes, labels = [], []
        done: list[MeasuredImage | str] = []
        for example in examples:
            try:
                scenes.append(self.task.frame(load_scene(example.path, self.plan[0][0])))
                labels.append(example.label)
            except FoveateError as error:
                done.append(f"{example.path}: {error}")
        originals = self._answers(scenes) if scenes else []
        by_run = [
            self._cached((key, stepwise), scenes, partial(self._episodes, run, stepwise))
            for run, stepwise, key in self.plan
        ]
        for label, original, *episodes in zip(labels, originals, *by_run, strict=True):
            truth = original.value if label is None else label
            steps = [
                [Trial(self.task.score(Answer(*answer), truth), *rest) for answer, *rest in episode]
                for episode in episodes
            ]
            done.append(MeasuredImage(label, Trial(self.task.score(original, truth)), steps))
        return done

    def _episodes(self, run: Options, stepwise: bool, scenes: Sequence[Picture]) -> list[Any]:
        """Each scene's answers and figures. At each step, those that still run are one batch."""
        options = replace(run, size=None, early_stop=run.early_stop or stepwise)
        inquiries = [Inquiry.begin(scene, options.seeded_by(scene.tobytes())) for scene in scenes]
        steps: list[list[tuple[Answer, Result]]] = [[] for _ in scenes]
        while running := {
            n: picture
            for n, inquiry in enumerate(inquiries)
            if (picture := inquiry.next_picture()) is not None
        }:
            for n, answer in zip(running, self._answers(list(running.values())), strict=True):
                steps[n].append((answer, inquiries[n].result))
                if not stepwise:
                    inquiries[n].hear(answer.value, answer.confidence)
        return [
            [(answer, *_figures(result, scene)) for answer, result in own[0 if stepwise else -1 :]]
            for own, scene in zip(steps, scenes, strict=True)
        ]

    def _answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        return [Answer(*each) for each in self._cached("answer", pictures, self.task.answers)]

    def _cached(self, kind: object, pictures: Sequence[Picture], compute: Compute) -> Sequence[Any]:
        return self.cache.results(kind, pictures, compute) if self.cache else compute(pictures)


def _figures(result: Result, scene: Picture) -> tuple[float, int, float, float, int, int]:
    """The fields of a `Trial` that follow its score."""
    return (
        result.share,
        len(result.glimpses),
        mse(result.image, scene),
        ssim(result.image, scene),
        sum(len(glimpse.readout.to_bytes()) for glimpse in result.glimpses),
        sum(glimpse.samples.nbytes for glimpse in result.glimpses),
    )
