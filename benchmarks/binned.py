"""The stronger baseline: even bins behind our reconstructor, trained on them as ours is trained.

python -m benchmarks.binned PHOTOS OUTPUT MINUTES
"""

from pathlib import Path

import numpy as np
import typer

import foveate
import foveate_weights
from foveate.arrays import Picture
from foveate.observer.canvas import NOISE, Canvas
from foveate_training.classroom import Classroom
from foveate_training.export import export
from foveate_training.hardware import place
from foveate_training.networks import ReconstructorNet
from foveate_training.photos import Photos
from foveate_training.recipe import Recipe
from foveate_training.reconstructor import ReconstructorLesson
from foveate_training.stage import run_stage
from foveate_training.teachers import Teacher
from foveate_training.weights import load_weights

RATE = 1.5e-3


def binned_canvas(result: foveate.Result) -> Canvas:
    """The Lanczos picture as a canvas. The depth planes tell the network the size of the bins."""
    canvas = Canvas(*result.image.shape[:2])
    canvas.bin, canvas.means = 1, np.moveaxis(result.image, -1, 0).astype(np.float32, "C")
    step = int(np.clip(round(6 * np.log2(8 * result.share**0.5)), 0, 17))
    canvas.depth[:NOISE] = np.array([step // 3, step % 3, min(step // 6, 2)])[:, None, None]
    return canvas


def main(
    photos: Path,
    output: Path,
    minutes: float,
    stages: int = Recipe.stages,
    start: Path = foveate_weights.FOLDER,
) -> None:
    """Go on from our own reconstructor, with its teachers, so that its training counts too."""
    network = ReconstructorNet()
    teachers = [Teacher(name, stages) for name in load_weights(network, start)[-1].teachers]
    room = Classroom(Photos(photos, 224, 20_000, print), teachers, np.random.default_rng(0))

    def look(scene: Picture) -> Canvas:
        # Twice the budget, since it is against larger budgets of even bins that ours is measured.
        return binned_canvas(foveate.reconstruct(scene, min(2 * room.budget(), 0.95), "uniform"))

    lesson = ReconstructorLesson(place(network), room, look)
    run_stage(lesson, minutes, RATE, output / "reconstructor.pt", room.random)
    export(network, output)


if __name__ == "__main__":
    typer.run(main)
