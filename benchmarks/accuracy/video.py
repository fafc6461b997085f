"""Video with memory, beside the evenly binned camera with and without its reconstructor."""

import os
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import skimage.data
from PIL import Image
from typer import Option

import foveate
from benchmarks.pages import DOCS, RESULTS, result, save
from benchmarks.timing import machine, resident_megabytes
from foveate.arrays import Picture
from foveate.cli.panel import contact_sheet
from foveate.evaluation.fidelity import mse, psnr
from foveate.images import read_scene
from foveate.images.clips import frames_of

BUDGET = 0.05
RIVAL_BUDGETS = (0.02, BUDGET, 0.08, 0.125, 0.2, 0.3, 0.45, 0.65, 0.9)
PRESETS = ("default", "binned", "uniform")
CAMERAS = {
    "ideal": foveate.Profile(),
    "latency 2": foveate.Profile(latency=2),
    "300 electrons": foveate.Profile(electrons=300, read_noise=2),
    "30 electrons": foveate.Profile(electrons=30, read_noise=2),
    "Bayer": foveate.Profile(colour_filter="bayer"),
}
ON_EVERY_CAMERA = ("camel", "TUD-Stadtmitte")
DETECTED = ("car-shadow", "horsejump-high", "scooter-black", "TUD-Stadtmitte", "PETS")
PARTS = ("clips", "cameras", "detection", "pace", "picture")


@dataclass(frozen=True)
class Clip:
    """Quality is measured from the frame `settled`, counted from 0."""

    name: str
    frames: Sequence[Picture]
    settled: int = 20

    @property
    def scored(self) -> list[int]:
        """Every front end is scored on the same few frames, spread evenly."""
        count = 4 if len(self.frames) < 170 else 6
        return np.linspace(self.settled, len(self.frames) - 1, count).round().astype(int).tolist()

    def pictures(
        self, numbers: Sequence[int], preset: str, budget: float, camera: str
    ) -> list[Picture]:
        """What a front end gives on these frames. Only `default` needs to see the others."""
        options = foveate.Options(budget, preset, profile=CAMERAS[camera])
        if preset != "default":
            return [
                foveate.reconstruct(self.frames[n], seed=n, options=options).image for n in numbers
            ]
        results = foveate.reconstruct_video(self.frames[: max(numbers) + 1], options=options)
        return [each.image for n, each in enumerate(results) if n in numbers]


class Study:
    """Each figure is saved as it comes. One that the result file holds is not measured again."""

    def __init__(self, pictures: Path) -> None:
        self._pictures = pictures

    @property
    def figures(self) -> dict[str, Any]:
        return result("video") if (RESULTS / "video.json").exists() else {}

    def keep(self, part: str, name: str, figures: object) -> None:
        (kept := self.figures).setdefault(part, {})[name] = figures
        save("video", kept, indent=None)
        print(name, figures, flush=True)

    def run(self, clip: Clip, preset: str, budget: float = BUDGET, camera: str = "ideal") -> float:
        """The front end's PSNR. At our budget on the ideal camera, its flicker is measured too."""
        if (name := f"{clip.name}|{camera}|{preset}|{budget}") not in self.figures.get("runs", {}):
            usual = (budget, camera) == (BUDGET, "ideal")
            numbers = sorted({*clip.scored, *(n - 1 for n in clip.scored if usual)})
            pictures = dict(
                zip(numbers, clip.pictures(numbers, preset, budget, camera), strict=True)
            )
            figures = {"psnr": psnr(fmean(mse(pictures[n], clip.frames[n]) for n in clip.scored))}
            if usual:
                figures["flicker"] = flicker(clip, pictures)
                Image.fromarray(pictures[numbers[-1]]).save(
                    self.path(clip, preset), compress_level=1
                )
            self.keep("runs", name, figures)
        return self.figures["runs"][name]["psnr"]

    def path(self, clip: Clip, preset: str) -> Path:
        """The picture of the last frame."""
        return self._pictures / f"{clip.name}-{preset}.png"

    def bracket(self, clip: Clip, rival: str, camera: str = "ideal") -> None:
        """Measure the rival at our budget, and at the two between which it equals us."""
        ours = self.run(clip, "default", camera=camera)
        self.run(clip, rival, camera=camera)
        bisect_left(RIVAL_BUDGETS, ours, key=lambda budget: self.run(clip, rival, budget, camera))

    def detect(self, clips: Iterable[Clip]) -> None:
        """DETR's boxes on the last picture of each clip, against its boxes on the frame itself."""
        from benchmarks.accuracy.judges import SameBoxes  # torch would add to the memory of `pace`

        detector = SameBoxes()
        for clip in clips:
            found = [read_scene(self.path(clip, preset)) for preset in PRESETS]
            truth, *answers = detector.answers([clip.frames[-1], *found])
            counts = (detector.score(answer, truth.value) for answer in answers)
            self.keep("detection", clip.name, dict(zip(PRESETS, counts, strict=True)))


def flicker(clip: Clip, pictures: dict[int, Picture]) -> float:
    """How far the change between two frames differs from the scene's own: RMS, in grey levels."""
    errors = {n: picture.astype(np.float32) - clip.frames[n] for n, picture in pictures.items()}
    return fmean(np.square(errors[n] - errors[n - 1]).mean() for n in clip.scored) ** 0.5


def pace(frames: Sequence[Picture], count: int = 200) -> dict[str, float]:
    """The simulated camera is included, and decoding is not."""
    results = foveate.reconstruct_video(cycle([*frames, *frames[::-1]]))
    deque(islice(results, 50), 0)
    settled, start = resident_megabytes(os.getpid()), time.perf_counter()
    deque(islice(results, count - 50), 0)
    rate, final = (count - 50) / (time.perf_counter() - start), resident_megabytes(os.getpid())
    return {"frames": count, "rate": rate, "settled_mb": settled, "final_mb": final}


def picture() -> None:
    """A face and stripes, under a camera that pans and turns."""
    scene = Image.fromarray(skimage.data.astronaut())
    views = (
        scene.rotate(n / 10, Image.Resampling.BICUBIC, translate=(-0.7 * n, -0.3 * n))
        for n in range(30)
    )
    clip = Clip("astronaut", [np.asarray(view)[16:272, 16:336] for view in views])
    found = (clip.pictures([29], preset, BUDGET, "ideal")[0] for preset in PRESETS)
    captions = ["frame 30", *(f"{preset}, {BUDGET:.0%} read" for preset in PRESETS)]
    sheet = contact_sheet([clip.frames[-1], *found], captions, columns=2)
    Image.fromarray(sheet).save(DOCS / "pictures" / "video.png", optimize=True)


def _read(path: Path) -> list[Picture]:
    return [read_scene(each) for each in frames_of(path)]


def _clips(davis: Path, tud: Path, pets: Path) -> dict[str, Clip]:
    whole = {folder.name: folder for folder in sorted(davis.iterdir())} | {"TUD-Stadtmitte": tud}
    frames = _read(pets)
    stretches = {
        "PETS": frames[:200],
        "PETS, mirrored": [each[:, ::-1] for each in frames[200:330]],
        "PETS, cropped": [each[3:, 5:] for each in frames[400:530]],
        "PETS, reversed": frames[:-131:-1],
    }
    clips = [Clip(name, _read(path)) for name, path in whole.items()]
    clips += (Clip(name, stretch, 100) for name, stretch in stretches.items())
    return {clip.name: clip for clip in clips}


def main(
    davis: Path,
    tud: Path,
    pets: Path,
    pictures: Annotated[Path, Option(help="A folder for the last frames.")] = Path("video-frames"),
    part: Annotated[list[str] | None, Option(help=f"Only this: {', '.join(PARTS)}.")] = None,
) -> None:
    """DAVIS is a folder of clips, and TUD and PETS are clips. Delete video.json to start afresh."""
    pictures.mkdir(exist_ok=True)
    study, parts = Study(pictures), set(part or PARTS)
    if "pace" in parts:
        study.keep("pace", machine(), pace(_read(min(davis.iterdir()))))
    if "picture" in parts:
        picture()
    clips = _clips(davis, tud, pets) if parts - {"pace", "picture"} else {}
    for clip, rival in product(clips.values(), PRESETS[1:]) if "clips" in parts else ():
        study.bracket(clip, rival)
    for name, camera in product(ON_EVERY_CAMERA, CAMERAS) if "cameras" in parts else ():
        start = Clip(f"{name}, 30 frames", clips[name].frames[:30])
        study.bracket(start, "uniform", camera)
        study.run(start, "binned", camera=camera)
    if "detection" in parts:
        study.detect(clips[name] for name in DETECTED)
