"""The reconstructor's loss: a teacher should find the same features in picture and scene."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate_training.devices import autocast, compiled
from foveate_training.optimiser import Optimiser
from foveate_training.superpixel.networks import ReconstructorNet
from foveate_training.superpixel.simulation import Canvases
from foveate_training.teachers import Teacher, TeacherDataset

BATCH = {"cpu": 12, "cuda": 96}
TRANSPOSED = 0.25
PIXEL_WEIGHT = 2.0
STAGE_WEIGHTS = (0.14, 0.29, 0.43, 0.14)
REGION_WEIGHT, WHOLE_WEIGHT = 0.3, 0.6
SAMPLE = 32
"""The number of crops that measure the spread of a teacher's features."""


class ReconstructorObjective:
    """loss = λ·|y − x| + Σ w·‖(φ(y) − φ(x)) ÷ σ‖, for scene x and picture y.

    Each φ is a stage of a teacher's features, or a deep stage's mean over regions or over the whole
    picture. Those means ask for the right texture where its exact place cannot be known. Norms,
    not their squares, so that easy pictures still count. σ is each channel's spread: a few of a
    transformer's channels are so large that they would dominate the loss.

    `look` gives the canvases for a batch of scenes, which are crops of side `crop`.
    """

    def __init__(
        self,
        network: ReconstructorNet,
        data: TeacherDataset,
        look: Callable[[Tensor], Canvases],
        crop: int,
    ) -> None:
        self.network, self._data, self._look, self._crop = network, data, look, crop
        self._forward = compiled(network)
        self.optimiser = Optimiser(network, decay=0.06)
        sample = data.crops(SAMPLE, crop)
        self._spreads = {teacher: channel_spreads(teacher, sample) for teacher in data.teachers}

    def loss(self) -> Tensor:
        scenes = self._data.crops(BATCH[self._data.device.type], self._crop, TRANSPOSED)
        means, depth = self._look(scenes)
        with autocast(scenes.device):
            pictures = self._forward(means.contiguous(), depth.contiguous())
        errors = [
            _error(*part, teacher, self._spreads[teacher])
            for teacher, part in self._data.split(pictures, scenes)
        ]
        return PIXEL_WEIGHT * F.l1_loss(pictures, scenes) / 255 + torch.cat(errors).mean()


def channel_spreads(teacher: Teacher, scenes: Tensor) -> list[Tensor]:
    """For each stage, the divisors that give its channels similar variances, with a mean of 1."""
    spreads = []
    for features in teacher.features(scenes):
        variances = features.float().var((0, 2, 3), keepdim=True)
        floored = variances + 0.05 * variances.median() + 1e-12
        spreads.append((floored * (variances / floored).mean().clamp(min=1e-3)).sqrt())
    return spreads


@compiled
def _error(pictures: Tensor, scenes: Tensor, teacher: Teacher, spreads: list[Tensor]) -> Tensor:
    stages = zip(teacher.features(pictures), teacher.features(scenes), spreads, strict=True)
    errors = [(found - true) / spread for found, true, spread in stages]
    total = WHOLE_WEIGHT * _norm(errors[-1].mean((2, 3), keepdim=True))
    region = min(4, *errors[-2].shape[2:])
    total = total + REGION_WEIGHT * _norm(F.avg_pool2d(errors[-2], region, 2))
    for weight, error in zip(STAGE_WEIGHTS, errors, strict=True):
        total = total + weight * _norm(error)
    return total


def _norm(errors: Tensor) -> Tensor:
    return (errors.square().mean((1, 2, 3)) + 1e-3).sqrt()
