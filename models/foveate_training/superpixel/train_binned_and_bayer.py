"""Training the reconstructors for even bins and for a Bayer sensor.

Each is `default`'s network, fine-tuned on what the product's own loop shows it. That loop runs on
the CPU, so this training does too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from foveate.arrays import Picture
from foveate.episode import reconstruct
from foveate.errors import OptionError
from foveate.observer.networks.models import BAYER, BINNED, RECONSTRUCTOR, Models
from foveate.observer.superpixel.canvas import Canvas
from foveate.options import Options
from foveate.profiles import Profile
from foveate_training.dataset import uniform
from foveate_training.devices import place
from foveate_training.export import write_card
from foveate_training.jobs import Job
from foveate_training.superpixel.export import export
from foveate_training.superpixel.networks import ReconstructorNet
from foveate_training.superpixel.reconstructor_objective import ReconstructorObjective
from foveate_training.superpixel.simulation import Canvases, budgets
from foveate_training.superpixel.train import CALIBRATION_EXAMPLES, Scores, check_size, score
from foveate_training.teachers import TeacherDataset
from foveate_training.weights import load_weights, save_weights

CROP = 128
NOISY = 0.25
"""The share of episodes that have photon noise."""


@dataclass(frozen=True)
class Recipe:
    """`options` make the run that the network is for, and their budget is the usual one."""

    purpose: str
    options: Options
    budgets: tuple[float, float]
    electrons: tuple[float, float]


RECIPES = {
    BINNED: Recipe(
        "The reconstructor for even bins: from their Lanczos enlargement, the picture.",
        Options(0.12, "binned"),
        budgets=(0.02, 0.95),
        electrons=(30, 3_000),
    ),
    BAYER: Recipe(
        "The reconstructor for a Bayer sensor: from grey details in coarse tints, the picture.",
        Options(0.15, profile=Profile(colour_filter="bayer")),
        budgets=(0.05, 0.45),
        electrons=(10_000, 50_000),
    ),
}


@dataclass(frozen=True)
class _Recorder(Models):
    """Keeps each canvas that a reconstructor would be given, and rebuilds nothing."""

    canvases: list[Canvas] = field(default_factory=list)

    def picture(self, canvas: Canvas, name: str = RECONSTRUCTOR) -> Picture:
        self.canvases.append(canvas)
        return np.zeros((canvas.height, canvas.width, 3), np.uint8)


def look(recipe: Recipe, scenes: Tensor) -> Canvases:
    """The canvas of an episode on each scene, with a random budget and light."""
    recorder, usual = _Recorder(), recipe.options.budget or 0
    shares = (budgets(scenes) * usual / 0.1).clamp(*recipe.budgets).flatten().tolist()
    lights = uniform(scenes, *np.log(recipe.electrons)).exp() * (uniform(scenes) < NOISY)
    for scene, share, light in zip(scenes, shares, lights.flatten().tolist(), strict=True):
        profile = replace(recipe.options.camera, electrons=light or None)
        options = replace(recipe.options, budget=share, profile=profile, models=recorder)
        reconstruct(scene.to(torch.uint8), seed=int(torch.randint(2**31, ())), options=options)
    means, depth = zip(*((each.at(1), each.depth) for each in recorder.canvases), strict=True)
    return Canvases(torch.from_numpy(np.stack(means)), torch.from_numpy(np.stack(depth)).float())


def train(job: Job, name: str, teachers: Sequence[str], start: Path | None, size: int) -> Scores:
    """Train and export the model of this name. It starts from `start`'s own, or its `default`'s."""
    recipe = RECIPES[name]
    check_size(size)
    if not job.duration:
        raise OptionError("minutes or steps must be above 0")
    torch.manual_seed(job.seed)
    network = ReconstructorNet()
    if start:
        own = start / f"{name}.safetensors"
        network = load_weights(own if own.exists() else own.with_stem(RECONSTRUCTOR), type(network))
    network.purpose = recipe.purpose
    data = TeacherDataset(photos := job.read_photos(size), teachers, CROP, job.statistics)
    objective = ReconstructorObjective(
        place(network, job.device), data, partial(look, recipe), CROP
    )
    steps = job.fit(name, objective, job.duration)
    network.runs.append(job.record(len(photos), steps, teachers=teachers))

    model = job.output / f"{name}.onnx"
    export(network, model, look(recipe, data.crops(CALIBRATION_EXAMPLES, size)))
    runs = {
        "evenly binned": replace(recipe.options, budget=0.1, preset="uniform"),
        "this model": replace(recipe.options, budget=0.1, models=job.output),
    }
    scores = score(job, photos.held_back, data.teachers[0].judge, runs)
    save_weights(network, model.with_suffix(".safetensors"))
    write_card(network, model, scores.for_card())
    job.delete_checkpoints(name)
    return scores
