"""Video with memory, beside the evenly binned camera."""

import os
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

import foveate
from benchmarks.pages import save
from benchmarks.timing import machine, resident_megabytes
from foveate.arrays import Mask
from foveate.evaluation.fidelity import mse, psnr
from foveate.images.clips import open_clip

SETTLED = 100
"""The frame, counted from 1, from which quality is measured."""


def people(boxes: np.ndarray, number: int, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    for left, top, width, height in boxes[(boxes[:, 0] == number) & (boxes[:, 6] != 0), 2:6]:
        mask[max(int(top), 0) : int(top + height), max(int(left), 0) : int(left + width)] = True
    return mask


def quality(clip: Path, boxes: np.ndarray, preset: str, budget: float) -> dict[str, float]:
    errors = defaultdict(list)
    with open_clip(clip) as scenes:
        pairs = zip(
            scenes.frames,
            foveate.reconstruct_video(clip, budget, preset, profile="ideal-coded"),
            strict=True,
        )
        for number, (scene, result) in islice(enumerate(pairs, 1), SETTLED - 1, None):
            inside = people(boxes, number, scene.shape)
            errors["frame"].append(mse(result.image, scene))
            errors["boxes"] += [mse(result.image[inside], scene[inside])] if inside.any() else []
    return {where: psnr(fmean(values)) for where, values in errors.items()}


def pace(clip: Path) -> dict[str, float]:
    """Decoding included."""
    start = time.perf_counter()
    memory = [resident_megabytes(os.getpid()) for _ in foveate.reconstruct_video(clip)]
    rate = len(memory) / (time.perf_counter() - start)
    return {
        "frames": len(memory),
        "frames_a_second": rate,
        "settled_mb": memory[SETTLED],
        "final_mb": memory[-2],
    }


def main(clip: Path, boxes: Path) -> None:
    """Measure PSNR and speed on CLIP. BOXES holds its people's boxes, in MOT format."""
    table = np.loadtxt(boxes, delimiter=",")
    cameras = (("default", 0.05), ("uniform", 0.05), ("uniform", 0.5))
    figures = {
        "machine": machine(),
        "pace": pace(clip),
        "psnr": {
            f"{preset}-{budget}": quality(clip, table, preset, budget) for preset, budget in cameras
        },
    }
    save("video", figures)
    print(figures)
