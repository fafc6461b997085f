"""The one runner: it measures a task on some images, behind each of several runs of the loop."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, batched, chain
from typing import Any, NamedTuple, Self

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.episode import Result, pair, result_of, saccades
from foveate.errors import FoveateError, ImageError, ModelError
from foveate.evaluation.cache import Compute, ResultCache, Shown, fingerprint
from foveate.evaluation.fidelity import mse, ssim
from foveate.evaluation.labels import Example
from foveate.ledger import Totals
from foveate.observer.observer import Observer
from foveate.options import Options
from foveate.stopping import Inquiry
from foveate.tasks.protocol import Answer, Judge, Task

BATCH = 8

type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Does the work on each batch, and gives the results in order, as `map` does."""
type Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Passes on a stage's batches as they are done. It is also given a title, and their number."""


def silently(batches: Iterable[Any], title: str, total: int | None) -> Iterable[Any]:
    return batches


class Trial(NamedTuple):
    """One picture: the task's score, what was read, and how close it is to the scene."""

    score: Any
    share: float = 1.0
    glimpses: int = 1
    mse: float = 0.0
    ssim: float = 1.0
    readout_bytes: int = 0
    sample_bytes: int = 0
    confidence: float = 1.0
    totals: Totals = Totals()

    @classmethod
    def of(cls, judge: Judge, truth: Any, answer: Answer, figures: Sequence[Any]) -> Self:
        *numbers, totals = figures
        return cls._make(
            [judge.score(answer, truth), *numbers, answer.confidence, Totals(**totals)]
        )


def figures_of(result: Result, scene: Picture) -> list[Any]:
    """What a `Trial` holds of an episode, as JSON values."""
    return [
        result.share,
        len(result.glimpses),
        mse(result.image, scene),
        ssim(result.image, scene),
        sum(len(glimpse.readout.to_bytes()) for glimpse in result.glimpses),
        sum(glimpse.samples.nbytes for glimpse in result.glimpses),
        {name: int(count) for name, count in vars(result.totals).items()},
    ]


@dataclass(frozen=True)
class Original:
    """An image or a frame that could be read. `truth` is its label, or else the model's answer."""

    example: Example
    truth: Any
    answer: Answer
    trial: Trial
    size: tuple[int, int]

    @classmethod
    def of(
        cls, judge: Judge, example: Example, scene: Picture, answer: Answer, options: Options
    ) -> Self:
        truth = answer.value if example.label is None else example.label
        height, width, _ = scene.shape
        whole = Totals(1, scene_pixels=height * width, scene_rows=height)
        trial = Trial(
            judge.score(answer, truth),
            confidence=answer.confidence,
            totals=whole.whole_frames(options.camera),
        )
        return cls(example, truth, answer, trial, (height, width))


@dataclass(frozen=True)
class Worker:
    """Does one batch. It pickles if it has no cache. `options` say how images are read."""

    judge: Judge
    options: Options
    cache: ResultCache | None = None

    def scene(self, example: Example) -> Shown:
        scene = self.judge.frame(load_scene(example.path, self.options))
        return scene, example.label if isinstance(self.judge, Task) else None

    def originals(self, examples: Sequence[Example]) -> list[Original | str]:
        """A line takes the place of each image that cannot be read."""
        read, scenes = [], []
        done: list[Original | str] = []
        for example in examples:
            try:
                scenes.append(self.scene(example))
                read.append(example)
            except FoveateError as error:
                done.append(f"{example.path}: {error}")
        for example, (scene, _), answer in zip(read, scenes, self.answers(scenes), strict=True):
            done.append(Original.of(self.judge, example, scene, answer, self.options))
        return done

    def trials(
        self, plan: Sequence[tuple[Options, bool, bytes | None]], originals: Sequence[Original]
    ) -> list[list[list[Trial]]]:
        """By image, run and step. `plan` has each run, whether it is stepwise, and its key."""
        scenes = [self.scene(original.example) for original in originals]
        by_run = [
            self._cached((key, stepwise), scenes, partial(self._episodes, run, stepwise))
            for run, stepwise, key in plan
        ]
        return [
            [
                [Trial.of(self.judge, original.truth, Answer(*said), rest) for said, rest in steps]
                for steps in episodes
            ]
            for original, *episodes in zip(originals, *by_run, strict=True)
        ]

    def answers(self, pictures: Sequence[Shown]) -> list[Answer]:
        return [Answer(*each) for each in self._cached("answer", pictures, self._ask)]

    def steps(
        self, run: Options, scenes: Sequence[Shown], stepwise: bool = False
    ) -> list[list[tuple[Answer, Result]]]:
        """Each scene's last answer and result, or all if `stepwise`. Each step is one batch."""
        options = replace(run, size=None)
        if stepwise:
            return [self._after_each_glimpse(options, *shown) for shown in scenes]
        inquiries = [
            Inquiry.begin(scene, options.seeded_by(scene.tobytes())) for scene, _ in scenes
        ]
        steps: list[list[tuple[Answer, Result]]] = [[] for _ in scenes]
        while running := {
            n: (picture, scenes[n][1])
            for n, inquiry in enumerate(inquiries)
            if (picture := inquiry.next_picture()) is not None
        }:
            for n, answer in zip(running, self.answers(list(running.values())), strict=True):
                steps[n] = [(answer, inquiries[n].result)]
                inquiries[n].hear(answer.value, answer.confidence)
        return steps

    def _after_each_glimpse(
        self, run: Options, scene: Picture, label: Any
    ) -> list[tuple[Answer, Result]]:
        camera, observer = pair(scene, Observer, run.seeded_by(scene.tobytes()))
        so_far = accumulate((glimpse,) for glimpse in saccades(camera, observer))
        results = [result_of(observer, glimpses) for glimpses in so_far]
        answers = self.answers([(result.image, label) for result in results])
        return list(zip(answers, results, strict=True))

    def _episodes(self, run: Options, stepwise: bool, scenes: Sequence[Shown]) -> list[Any]:
        return [
            [(answer, figures_of(result, scene)) for answer, result in own]
            for own, (scene, _) in zip(self.steps(run, scenes, stepwise), scenes, strict=True)
        ]

    def _ask(self, shown: Sequence[Shown]) -> list[Answer]:
        pictures, labels = map(list, zip(*shown, strict=True))
        if isinstance(self.judge, Task):
            answers = list(self.judge.answers_given(pictures, labels))
        else:
            answers = list(self.judge.answers(pictures))
        if len(answers) != len(pictures) or not all(isinstance(a, Answer) for a in answers):
            raise ModelError(
                f"expected {type(self.judge).__name__}.answers to give an Answer for each of "
                f"{len(pictures)} pictures, got {answers!r:.100}"
            )
        return answers

    def _cached(
        self, kind: object, pictures: Sequence[Shown], compute: Compute[Shown]
    ) -> Sequence[Any]:
        if not pictures:
            return []
        return self.cache.results(kind, pictures, compute) if self.cache else compute(pictures)


class Stills:
    """Images that are each seen on their own. The originals are judged at once.

    `failures` has a line for each image that could not be read.
    """

    groups: Sequence[int] | None = None

    def __init__(
        self,
        examples: Sequence[Example],
        worker: Worker,
        mapper: Mapper = map,
        progress: Progress = silently,
    ) -> None:
        self._worker, self._mapper, self._progress = worker, mapper, progress
        done = self._map(worker.originals, examples, "the originals")
        self.failures = [each for each in done if isinstance(each, str)]
        self.originals = [each for each in done if isinstance(each, Original)]
        if not self.originals:
            raise ImageError(f"no image could be read; the first: {self.failures[0]}")

    def steps(
        self,
        runs: Sequence[Options],
        title: str = "",
        stepwise: Collection[Options] = (),
        only: Sequence[int] | None = None,
    ) -> list[list[list[Trial]]]:
        """The trials by image, run and step, of all images or of `only` these."""
        cache = self._worker.cache
        plan = [(run, run in stepwise, fingerprint(run) if cache else None) for run in runs]
        chosen = self.originals if only is None else [self.originals[n] for n in only]
        return self._map(partial(self._worker.trials, plan), chosen, title)

    def trials(
        self, runs: Sequence[Options], title: str, only: Sequence[int] | None = None
    ) -> list[list[Trial]]:
        """The trials by run and image."""
        by_image = self.steps(runs, title, only=only)
        return [[image[place][-1] for image in by_image] for place in range(len(runs))]

    def name(self, index: int) -> str:
        return str(self.originals[index].example.path)

    def views(self, run: Options | None, indices: Sequence[int]) -> list[tuple[Picture, Answer]]:
        """These images behind a run, or else as they are, each with the model's answer."""
        originals = [self.originals[n] for n in indices]
        scenes = [self._worker.scene(original.example) for original in originals]
        if run is None:
            return [
                (scene, each.answer) for (scene, _), each in zip(scenes, originals, strict=True)
            ]
        return [(result.image, answer) for [(answer, result)] in self._worker.steps(run, scenes)]

    def _map(self, work: Callable[[Any], Any], items: Sequence[Any], title: str) -> list[Any]:
        batches = list(batched(items, BATCH, strict=False))
        done = self._progress(self._mapper(work, batches), title, len(batches))
        return list(chain.from_iterable(done))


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
    judge: Judge,
    runs: Sequence[Options],
    *,
    stepwise: Collection[Options] = (),
    cache: ResultCache | None = None,
    mapper: Mapper = map,
) -> Measurements:
    """Score the judge on each original, and on the picture that each run makes of it.

    Runs that are also in `stepwise` are scored after each glimpse, and never stop early.
    All runs share each scene, so the first run's options say how images are read.
    """
    runs = [run for n, run in enumerate(runs) if run not in runs[:n]]
    stills = Stills(examples, Worker(judge, runs[0], cache), mapper)
    pairs = zip(stills.originals, stills.steps(runs, stepwise=stepwise), strict=True)
    images = [MeasuredImage(each.example.label, each.trial, steps) for each, steps in pairs]
    return Measurements(runs, images, stills.failures)
