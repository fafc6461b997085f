"""Accuracy on physical cameras: a Bayer filter, light and motion, and cameras that declare nothing.

Each row has its own result file, of ResNet-50's hits. Most use every third image.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import torch
import typer

import foveate
from benchmarks.accuracy.judges import RESNET, Classifiers
from benchmarks.accuracy.study import Study, hits
from benchmarks.pages import save
from foveate import Glimpse, Options, Profile, Readout
from foveate.arrays import Picture
from foveate.camera.readout import Photosites
from foveate.episode import run
from foveate.evaluation.cache import ResultCache
from foveate.evaluation.labels import Example, find_examples
from foveate.images import read_scene
from foveate.light import AS_CODED, SRGB, ToneCurve, to_bytes
from foveate.observer.superpixel.gaze import SuperpixelGaze

EVERY = 3
BAYER = {"bayer": Profile(colour_filter="bayer"), "superpixel": Profile.load("superpixel")}
BAYER_BUDGET = 0.15
READ_NOISE = 2
LIGHTS, MOTIONS = (30, 300, 3000, 10_000), (0, 0.25, 1, 4)
CONDITIONS = (*((light, 0) for light in LIGHTS), *((LIGHTS[-1], each) for each in MOTIONS[1:]))
"""Electrons from white in a frame, and pixels of motion in a frame."""


def profile_of(electrons: float, motion: float) -> Profile:
    return Profile(electrons=electrons, read_noise=READ_NOISE, motion=motion)


@dataclass(frozen=True)
class Fault:
    """What a camera does without saying so. `drift` is in pixels a glimpse."""

    title: str
    curve: ToneCurve = SRGB
    noise: float = 0
    drift: float = 0


FAULTS = {
    "light": Fault("averages light"),
    "coded": Fault("averages coded values", AS_CODED),
    "curve": Fault("codes with BT.709's curve", ToneCurve(1 / 0.45, 0.099)),
    "noise": Fault("hides noise of 4", noise=4),
    "drift": Fault("drifts a third of a pixel a glimpse", drift=1 / 3),
}


class SilentCamera:
    """Its glimpses declare no noise and no coding."""

    def __init__(self, scene: Picture, fault: Fault) -> None:
        self.height, self.width, _ = scene.shape
        self._light = (AS_CODED if fault.curve is AS_CODED else SRGB).decode(scene)
        self._fault, self._shift = fault, 0.0
        self._random = np.random.default_rng(int(scene.sum()))

    def read(self, readout: Readout) -> Glimpse:
        whole, part = divmod(self._shift, 1)
        self._shift += self._fault.drift
        near, far = (
            self._light.take(np.arange(self.width) + int(whole) + n, 1, mode="clip") for n in (0, 1)
        )
        scene = to_bytes(self._fault.curve.encode(near + part * (far - near)))
        levels = readout.measure(Photosites(scene, self._fault.curve))
        levels += self._random.normal(0, self._fault.noise, levels.shape)
        return Glimpse(readout, to_bytes(levels))


def _simulated(study: Study, judge: Classifiers, options: Options) -> dict:
    trials = study.measure(judge, [options]).trials(options)
    return {
        "options": options.record(),
        "glimpses": fmean(trial.glimpses for trial in trials),
        "hits": hits([trial.score[0] for trial in trials]),
    }


def _silent(study: Study, judge: Classifiers, fault: Fault, preset: str) -> dict:
    def scores(examples: Sequence[Example], cache: ResultCache) -> Iterator[bool]:
        cameras = [SilentCamera(read_scene(each.path), fault) for each in examples]
        pictures = [run(each, foveate.Observer(224, 224, 0.1, preset)).image for each in cameras]
        answers = cache.results("answer", pictures, judge.answers)
        return (answer[0] == [each.label] for answer, each in zip(answers, examples, strict=True))

    with closing(ResultCache(study.cache, judge.name)) as cache:
        batches = batched(study.examples, 8, strict=False)
        return {"hits": hits([hit for batch in batches for hit in scores(batch, cache)])}


def main(
    folder: Annotated[Path, typer.Argument(help="Labelled 224×224 images.")],
    patterns: Annotated[list[str] | None, typer.Argument(help="Rows, such as 'bayer-*'.")] = None,
    cache: Annotated[Path, typer.Option(help="Keeps measurements.")] = Path("accuracy.sqlite"),
) -> None:
    """Measure the chosen rows, or all. Run it again to resume: no picture is judged twice."""
    torch.set_num_threads(1)
    foveate.register_preset("foveae", partial(SuperpixelGaze, finest=2))
    examples, judge = find_examples(folder), Classifiers([RESNET])
    whole, third = Study(examples, cache), Study(examples[::EVERY], cache)
    rows = {}
    for preset in ("default", "binned", "uniform"):
        for name, profile in BAYER.items():
            study = whole if name == "bayer" else third
            options = Options(BAYER_BUDGET, preset, profile=profile)
            rows[f"{name}-{preset}"] = partial(_simulated, study, judge, options)
        for name, fault in FAULTS.items():
            rows[f"silent-{name}-{preset}"] = partial(_silent, third, judge, fault, preset)
    for light, motion in CONDITIONS:
        options = Options(0.1, profile=profile_of(light, motion))
        for preset in ("foveae", "default", "binned", "uniform"):
            measure = partial(_simulated, third, judge, replace(options, preset=preset))
            rows[f"light-{light}-{motion}-{preset}"] = measure
    for pattern in patterns or ["*"]:
        for name in [name for name in rows if fnmatch(name, pattern)]:
            save(f"cameras/{name}", rows[name](), indent=None)
            print(name, "saved", flush=True)
