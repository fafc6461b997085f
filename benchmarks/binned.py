"""The stronger baseline: even bins behind our reconstructor, trained on them as ours is trained.

python -m benchmarks.binned PHOTOS OUTPUT MINUTES TEACHER... --start START
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import typer
from PIL import Image
from torch import Tensor

import foveate
import foveate_weights
from foveate.observer.superpixel.canvas import Canvas
from foveate_training.classroom import CROP, Classroom, budgets
from foveate_training.export import export
from foveate_training.hardware import DEVICE, place
from foveate_training.networks import ReconstructorNet
from foveate_training.photos import Photos
from foveate_training.reconstructor import ReconstructorLesson
from foveate_training.simulation import Canvases
from foveate_training.stage import run_stage
from foveate_training.weights import load_weights

RATE = 5e-4


def depth_of(share: float) -> list[int]:
    """The depth planes, which here tell the network the size of the bins."""
    step = int(np.clip(round(6 * np.log2(8 * share**0.5)), 0, 17))
    return [step // 3, step % 3, min(step // 6, 2), 0]


def binned_canvas(result: foveate.Result) -> Canvas:
    """The Lanczos picture as a canvas."""
    canvas = Canvas(*result.image.shape[:2])
    canvas.bin, canvas.means = 1, np.moveaxis(result.image, -1, 0).astype(np.float32, "C")
    canvas.depth[:] = np.array(depth_of(result.share))[:, None, None]
    return canvas


def even_bins(side: int) -> Callable[[Tensor, Tensor], Canvases]:
    """The `uniform` preset for a batch of squares and their budgets, as products of matrices."""
    down, up = np.zeros((2, side + 1, side, side), np.float32)
    for bins in range(1, side + 1):
        edges = np.arange(bins + 1)[:, None] * side / bins
        down[bins, :bins] = np.diff((edges - np.arange(side)).clip(0, 1), axis=0) * bins / side
        identity = Image.fromarray(np.eye(bins, dtype=np.float32))
        up[bins, :, :bins] = identity.resize((bins, side), Image.Resampling.LANCZOS)
    depths = np.array([depth_of((max(bins, 1) / side) ** 2) for bins in range(side + 1)])
    tables = [torch.tensor(each, dtype=torch.float32, device=DEVICE) for each in (down, up, depths)]

    def look(scenes: Tensor, shares: Tensor) -> Canvases:
        shrink, enlarge, depth = (
            table[(shares.view(-1, 1).sqrt() * side).long()] for table in tables
        )
        pictures = enlarge @ (shrink @ scenes @ shrink.mT).round() @ enlarge.mT
        depth = depth.view(-1, 4, 1, 1).expand(-1, -1, side // 2, side // 2)
        return Canvases(pictures.round().clamp(0, 255), depth)

    return look


def main(
    photos: Path,
    output: Path,
    minutes: float,
    teachers: list[str],
    start: Path = foveate_weights.FOLDER,
) -> None:
    """Train on bins, going on from the reconstructor in --start."""
    load_weights(network := ReconstructorNet(), start)
    room, camera = Classroom(Photos(photos, 224, 20_000, print), teachers), even_bins(CROP)

    def look(scenes: Tensor) -> Canvases:
        # A larger budget, since it is against larger budgets of even bins that ours is measured.
        return camera(scenes, (1.5 * budgets(len(scenes))).clamp(max=0.95))

    lesson = ReconstructorLesson(place(network), room, look)
    print(run_stage(lesson, minutes, RATE, output / "reconstructor.pt"), "steps")
    export(network, output, look(room.views(64, CROP)))


if __name__ == "__main__":
    typer.run(main)
