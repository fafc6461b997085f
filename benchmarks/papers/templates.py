"""Template search, on patches of damaged photographs."""

from collections.abc import Iterator

import cv2
import numpy as np
import skimage.data

import foveate
from benchmarks.pages import save
from foveate.arrays import Picture
from foveate.images import read_scene
from foveate.images.writer import encode
from foveate.targeting.templates import find

PHOTOS = (
    *("astronaut", "brick", "camera", "cell", "grass", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "moon", "retina"),
)
SIDE, PATCHES, LARGEST = 32, 20, 768
DAMAGE = {"noise 5": (5, False), "noise 10": (10, False), "noise 20": (20, False)}
DAMAGE["noise 10, dimmed, JPEG"] = (10, True)


def distinctive(photo: Picture, random: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Corners of patches that deviate by 10 grey levels, and correlate with no other by 0.9."""
    grey, found = photo.mean(2, np.float32), 0
    for top, left in random.integers(np.subtract(grey.shape, SIDE), size=(400, 2)).tolist():
        patch = grey[top : top + SIDE, left : left + SIDE]
        if found < PATCHES and patch.std() >= 10:
            scores = cv2.matchTemplate(grey, patch, cv2.TM_CCOEFF_NORMED)
            scores[max(top - 8, 0) : top + 9, max(left - 8, 0) : left + 9] = 0
            if scores.max() < 0.9:
                found += 1
                yield left, top


def damaged(photo: Picture, noise: float, harsh: bool, random: np.random.Generator) -> Picture:
    levels = (0.7 * photo + 20 if harsh else photo) + random.normal(0, noise, photo.shape)
    scene = np.rint(levels).clip(0, 255).astype(np.uint8)
    return read_scene(encode(scene, "jpeg")) if harsh else scene


def matched(picture: Picture, template: Picture) -> tuple[int, ...]:
    """OpenCV's best place in a whole picture. It cannot say that the template is absent."""
    return tuple(cv2.minMaxLoc(cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED))[3])


def near(place: tuple[int, ...] | None, corner: tuple[int, int]) -> bool:
    return place is not None and bool(np.hypot(*np.subtract(place[:2], corner)) <= 3)


def main() -> None:
    """Search for each patch in its own photograph, and in another."""
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    photos = [read_scene(getattr(skimage.data, name)())[:LARGEST, :LARGEST] for name in PHOTOS]
    corners = [list(distinctive(photo, random)) for photo in photos]
    results = {}
    for name, (noise, harsh) in DAMAGE.items():
        scenes, trials = [damaged(photo, noise, harsh, random) for photo in photos], []
        for n, (photo, scene) in enumerate(zip(photos, scenes, strict=True)):
            binned = foveate.reconstruct(scene, 0.1, "uniform").image
            for left, top in corners[n]:
                template = photo[top : top + SIDE, left : left + SIDE]
                present, absent = find(scene, template), find(scenes[n - 1], template)
                right = near(present.box, (left, top))
                trials.append(
                    {
                        "found": right,
                        "misplaced": present.box is not None and not right,
                        "found_when_absent": absent.box is not None,
                        "share": present.record()["share"],
                        "most_share": max(each.record()["share"] for each in (present, absent)),
                        "evenly_binned": near(matched(binned, template), (left, top)),
                        "whole_picture": near(matched(scene, template), (left, top)),
                    }
                )
        results[name] = {"patches": len(trials)} | {
            key: float((max if key == "most_share" else np.mean)([each[key] for each in trials]))
            for key in trials[0]
        }
        print(name, results[name])
    save("targeting/templates", results)
