"""The three kinds of run. Each writes one safetensors file, and resumes if it is called again."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from foveate.errors import LabelError, OptionError
from foveate.evaluation.labels import find_examples
from foveate_training.cards import Run
from foveate_training.hardware import place
from foveate_training.photos import Photos
from foveate_training.saccadic import signs
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.filling import FillingLesson
from foveate_training.saccadic.rewards import Verdict, find_reward
from foveate_training.saccadic.saccades import SaccadeLesson, Scenes
from foveate_training.saccadic.stored import Network, Trained, load
from foveate_training.saccadic.views import PHOTOS, SIGNS, LabelledViews
from foveate_training.stage import Lesson, run_stage


@dataclass(frozen=True)
class Job:
    """What every run is told. `command` names it, on its card and for its checkpoint."""

    photos: Path
    output: Path
    minutes: float
    rate: float
    batch: int
    command: str
    limit: int = 20_000
    seed: int = 0
    terms: str = ""
    skip: Callable[[str], None] = print

    def __post_init__(self) -> None:
        if not (0 < self.minutes < np.inf and 0 < self.rate < 1):
            raise OptionError(
                f"minutes must be above 0 and rate between 0 and 1, "
                f"got {self.minutes} and {self.rate}"
            )
        if self.output.suffix != ".safetensors":
            raise OptionError(f"the output must end in .safetensors, got {self.output}")
        if self.output.exists():
            raise OptionError(f"{self.output} exists; choose a new name, so that it is kept")

    def read(self, size: int) -> Photos:
        return Photos(self.photos, size, self.limit, self.skip)

    def teach(self, lesson: Lesson) -> int:
        return run_stage(
            lesson, self.minutes, self.rate, self._checkpoints / f"{self.output.stem}.pt"
        )

    def finish(
        self, start: Trained[Network], photos: int, steps: int, result: str, classes: list[int]
    ) -> Run:
        run = Run(self.command, photos, self.terms, steps, result=result, classes=classes)
        Trained(start.network, [*start.runs, run]).save(self.output)
        shutil.rmtree(self._checkpoints)
        return run

    @property
    def _checkpoints(self) -> Path:
        mark = hashlib.sha256(f"{self.command} {self.photos.resolve()}".encode()).hexdigest()
        return self.output.with_suffix(f".{mark[:8]}.checkpoints")


def train_convlstm(job: Job, widths: tuple[int, int], crop: int, start: Path | None) -> Run:
    torch.manual_seed(job.seed)
    before = load(start, ConvLSTM) if start else Trained(ConvLSTM(widths), [])
    photos = job.read(224)
    lesson = FillingLesson(place(before.network), photos, job.batch, crop)
    steps = job.teach(lesson)
    torch.manual_seed(0)  # the same crops for every run, so that their losses compare
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        loss = float(torch.stack([lesson.loss() for _ in range(16)]).mean())
    return job.finish(before, len(photos), steps, f"The loss on fresh crops is {loss:.4f}.", [])


def train_actor(
    job: Job,
    convlstm: Path,
    reward: str,
    grid: int,
    glimpses: int,
    periphery: float,
    width: int,
    classes: int | None,
    of_signs: bool,
    start: Path | None,
) -> Run:
    """`classes` keeps to so many of the folder's classes, drawn at random."""
    if not 2 <= glimpses <= grid**2:
        raise OptionError(f"glimpses must be 2 to {grid**2} on this grid, got {glimpses}")
    torch.manual_seed(job.seed)
    before = load(start, Actor) if start else Trained(Actor(grid, width), [])
    actor = Actor(grid, before.network.width)
    actor.load_state_dict(before.network.state_dict())
    network = place(load(convlstm, ConvLSTM).network).requires_grad_(False)
    earns = find_reward(reward)
    photos = job.read(signs.SIDE if of_signs else 224)
    labels = dict.fromkeys(photos.paths, 0)
    if isinstance(earns, Verdict) or classes:
        labels = _labels(job.photos, earns, photos)
    kept = _some(sorted(set(labels.values())), classes, job.seed) if classes else []
    labels = {path: label for path, label in labels.items() if not kept or label in kept}
    views = LabelledViews(photos, labels, job.batch, SIGNS if of_signs else PHOTOS)
    lesson = SaccadeLesson(
        actor, Scenes(views, network, earns, grid, periphery), job.batch, glimpses
    )
    steps = job.teach(lesson)
    history = lesson.history[lesson.history.isfinite()].cpu()
    means = (f"{part.mean():.3f}" for part in history.chunk(10))
    result = f"The last glimpse's mean reward went {', '.join(means)} over the run."
    return job.finish(Trained(actor, before.runs), len(views), steps, result, kept)


def train_signs(job: Job, width: int, depth: int) -> Run:
    torch.manual_seed(job.seed)
    photos = job.read(signs.SIDE)
    labels = _labels(job.photos, None, photos)
    network = place(signs.SignNet(max(labels.values()) + 1, width, depth))
    views = LabelledViews(photos, labels, job.batch, SIGNS)
    steps = job.teach(signs.SignLesson(network, views))
    with torch.no_grad():
        draws = (views.draw() for _ in range(8))
        right = torch.cat([network.eval()(batch).argmax(1) == truth for batch, truth in draws])
    result = f"It labels {right.float().mean():.1%} of fresh views of its own pictures rightly."
    return job.finish(Trained(network, []), len(views), steps, result, [])


def _labels(folder: Path, reward: object, photos: Photos) -> dict[Path, int]:
    examples = find_examples(folder, reward.classes if isinstance(reward, Verdict) else ())
    read = set(photos.paths)
    labels = {e.path: e.label for e in examples if e.label is not None and e.path in read}
    if not labels:
        raise LabelError(f"{folder} has no labels, and this run needs them")
    return labels


def _some(classes: list[int], count: int, seed: int) -> list[int]:
    """With one seed, a smaller choice lies within a larger."""
    if count > len(classes):
        raise OptionError(f"the photographs have {len(classes)} classes, not {count}")
    return sorted(np.random.default_rng(seed).permutation(classes)[:count].tolist())
