"""Running cases over a labelled folder. Each episode is run once, and each picture judged once."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.errors import FoveateError, ImageError, LabelError
from foveate.evaluation.fidelity import mse, ssim
from foveate.evaluation.labels import Example
from foveate.images import read_scene
from foveate.observer.networks.models import CONVLSTM, POLICY, RECONSTRUCTOR, Models
from foveate.observer.observer import Observer
from foveate.observer.presets import PresetSource
from foveate.observer.saccadic.gaze import Saccadic
from foveate.replication.notebook import Notebook, digest
from foveate.stopping import Inquiry
from foveate.tasks.classifiers import Classifier

BATCH = 8


@dataclass(frozen=True)
class Case:
    """A way of looking, and when its pictures are judged: "stop" is early stop."""

    preset: PresetSource
    budget: float | None = None
    judged: Literal["last", "each", "stop"] = "last"


ORIGINAL = Case("uniform", 1.0)


class Mark(NamedTuple):
    """One picture: the classifier's answer, what it took, and how close it came."""

    answer: int
    share: float
    glimpses: int
    ssim: float
    mse: float


@dataclass(frozen=True)
class Marks:
    """Each image's label, and for each case the image's marks, in the order of its pictures."""

    labels: list[int]
    by_case: dict[Case, list[list[Mark]]]


@dataclass(frozen=True)
class Bench:
    """`identity` must differ wherever the classifier's answers may. `failures` fills as it runs."""

    examples: Sequence[Example]
    classifier: Classifier
    identity: bytes
    notebook: Notebook
    models: Models
    seed: int = 0
    progress: Callable[[Sequence[int]], Iterable[int]] = iter
    failures: dict[Path, str] = field(default_factory=dict)

    def run(self, cases: Iterable[Case]) -> Marks:
        if any(example.label is None for example in self.examples):
            raise LabelError("the experiments need labels: a labels.csv, or a sub-folder a class")
        keys = {case: self._key(case) for case in (ORIGINAL, *cases)}
        marks = Marks([], {case: [] for case in keys})
        for start in self.progress(range(0, len(self.examples), BATCH)):
            scenes = []
            for example in self.examples[start : start + BATCH]:
                try:
                    scenes.append(self.classifier.frame(read_scene(example.path)))
                    marks.labels.append(example.label or 0)
                except FoveateError as error:
                    self.failures[example.path] = str(error)
            prints = [digest(scene.tobytes()) for scene in scenes]
            for case, key in keys.items():
                pages = [digest(key, each) for each in prints]
                new = {p: s for p, s in zip(pages, scenes, strict=True) if not self.notebook.get(p)}
                episodes = self._episodes(case, list(new.values()))
                self.notebook.update(dict(zip(new, episodes, strict=True)))
                marks.by_case[case] += ([Mark(*m) for m in self.notebook.get(p)] for p in pages)
        if not marks.labels:
            raise ImageError(f"no image could be read: {next(iter(self.failures.values()))}")
        return marks

    def _key(self, case: Case) -> bytes:
        """Models count by their contents, so retraining one repeats only the cases that use it."""
        used = [POLICY, RECONSTRUCTOR] if case.preset == "default" else []
        paths = list(map(self.models.file, used))
        if isinstance(style := case.preset, Saccadic):
            paths.append(self.models.file(CONVLSTM))
            if actor := style.actor(self.models):
                paths.append(actor)
                case = replace(case, preset=replace(style, saccades="learned"))
        return digest(self.identity, self.seed, case, *map(Path.read_bytes, paths))

    def _episodes(self, case: Case, scenes: list[Picture]) -> list[list[Mark]]:
        inquiries = [self._inquiry(case, scene) for scene in scenes]
        marks: list[list[Mark]] = [[] for _ in scenes]
        while running := {
            n: picture
            for n, inquiry in enumerate(inquiries)
            if (picture := inquiry.next_picture()) is not None
        }:
            verdicts = self._verdicts(list(running.values()))
            for (n, picture), (answer, confidence) in zip(running.items(), verdicts, strict=True):
                if case.judged == "stop":
                    inquiries[n].hear(answer, confidence)
                result, fidelity = inquiries[n].result, (f(picture, scenes[n]) for f in (ssim, mse))
                marks[n].append(Mark(answer, result.share, len(result.glimpses), *fidelity))
        return marks

    def _inquiry(self, case: Case, scene: Picture) -> Inquiry:
        # One seed an image, whatever the case: rivals meet the same first fovea and keys.
        seed, camera = self.seed + zlib.crc32(scene.tobytes()), Camera(scene)
        observer = Observer(
            camera.height, camera.width, case.budget, case.preset, seed, self.models
        )
        return Inquiry(camera, observer, case.judged != "last")

    def _verdicts(self, pictures: list[Picture]) -> list[tuple[int, float]]:
        keys = [digest(self.identity, picture.tobytes()) for picture in pictures]
        if new := {k: p for k, p in zip(keys, pictures, strict=True) if not self.notebook.get(k)}:
            scores = self.classifier.scores(np.stack(list(new.values())))
            weighed = map(self.classifier.weigh, scores)
            verdicts = ((int(classes[odds.argmax()]), odds.max()) for classes, odds in weighed)
            self.notebook.update(dict(zip(new, verdicts, strict=True)))
        return [self.notebook.get(key) for key in keys]
