"""Trials: one image through one front end and one classifier."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.errors import FoveateError, LabelError
from foveate.evaluation.fidelity import mse, ssim
from foveate.evaluation.labels import Example
from foveate.images import read_scene
from foveate.observer.networks.models import ModelSource
from foveate.observer.observer import Observer
from foveate.observer.policies import Policy
from foveate.stopping import Inquiry
from foveate.tasks.classifiers import Classifier, top_classes


@dataclass(frozen=True)
class Rig:
    """What every front end of an evaluation shares: the options of `foveate.reconstruct`."""

    seed: int = 0
    models: ModelSource = None
    policy: Policy | None = None
    noise: float = 0.0
    shake: int = 0


@dataclass(frozen=True)
class FrontEnd:
    preset: str
    budget: float
    early_stop: bool = False


@dataclass(frozen=True)
class Trial:
    """`hit` is whether the answer is the label or, with no label, the answer on the original."""

    hit: bool
    share: float = 1.0
    glimpses: int = 1
    mse: float = 0.0
    ssim: float = 1.0


@dataclass(frozen=True)
class Trials:
    """A batch's trials by front end, with None for the originals; and what could not be read."""

    by_front_end: dict[FrontEnd | None, list[Trial]]
    failures: list[str]


def run_trials(
    examples: Sequence[Example], classifier: Classifier, front_ends: Sequence[FrontEnd], rig: Rig
) -> Trials:
    scenes, labels, failures = [], [], []
    for example in examples:
        try:
            scenes.append(classifier.frame(read_scene(example.path)))
            labels.append(example.label)
        except FoveateError as error:
            failures.append(f"{example.path}: {error}")
    if not scenes:
        return Trials({}, failures)

    scores = classifier.scores(np.stack(scenes))
    answers = top_classes(scores)
    truth = np.array(
        [a if label is None else label for a, label in zip(answers, labels, strict=True)]
    )
    if scores.ndim == 2 and truth.max() >= scores.shape[1]:
        raise LabelError(
            f"the labels name class {truth.max()}, but {classifier.name} has only the outputs "
            f"0 to {scores.shape[1] - 1}"
        )
    trials: dict[FrontEnd | None, list[Trial]] = {
        None: [Trial(bool(hit)) for hit in answers == truth]
    }
    for front_end in front_ends:
        inquiries = [_inquiry(scene, front_end, rig) for scene in scenes]
        hits = inquire(inquiries, classifier) == truth
        results = (inquiry.result for inquiry in inquiries)
        trials[front_end] = [
            Trial(bool(hit), r.share, len(r.glimpses), mse(r.image, scene), ssim(r.image, scene))
            for hit, r, scene in zip(hits, results, scenes, strict=True)
        ]
    return Trials(trials, failures)


def inquire(inquiries: Sequence[Inquiry], classifier: Classifier) -> NDArray[np.intp]:
    """Each inquiry's last answer. At each step, those that still run are one batch."""
    answers = np.zeros(len(inquiries), np.intp)
    while running := {
        n: picture
        for n, inquiry in enumerate(inquiries)
        if (picture := inquiry.next_picture()) is not None
    }:
        scores = classifier.scores(np.stack(list(running.values())))
        answers[list(running)] = top_classes(scores)
        for n, own in zip(running, scores, strict=True):
            if inquiries[n].early_stop:
                inquiries[n].hear(answers[n], classifier.weigh(own)[1].max())
    return answers


def _inquiry(scene: Picture, front_end: FrontEnd, rig: Rig) -> Inquiry:
    # Each image has a seed of its own, or all would share one draw of noise and shake.
    seed = rig.seed + zlib.crc32(scene.tobytes())
    camera = Camera(scene, rig.noise, rig.shake, seed)
    observer = Observer(
        camera.height,
        camera.width,
        front_end.budget,
        front_end.preset,
        seed,
        rig.models,
        rig.policy,
    )
    return Inquiry(camera, observer, front_end.early_stop)
