"""Teaching the reconstructor: a teacher should find the same features in picture and scene."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate_training.classroom import CROP, Classroom
from foveate_training.hardware import ON_GPU, fast, fused
from foveate_training.networks import ReconstructorNet
from foveate_training.optimiser import Optimiser
from foveate_training.simulation import Canvases
from foveate_training.teachers import Teacher

BATCH = 96 if ON_GPU else 12
TURNED = 0.25
PIXEL_WEIGHT = 2.0
STAGE_WEIGHTS = (0.14, 0.29, 0.43, 0.14)
REGION_WEIGHT, WHOLE_WEIGHT = 0.3, 0.6
SAMPLE = 32
"""How many views measure the spread of a teacher's features."""


class ReconstructorLesson:
    """loss = λ·|y − x| + Σ w·‖(φ(y) − φ(x)) ÷ σ‖, for scene x and picture y.

    Each φ is a stage of a teacher's features, or a deep stage's mean over regions or over the whole
    picture. Those means ask for the right texture where its exact place cannot be known. Norms,
    not their squares, so that easy pictures still count. σ is each channel's spread: a few of a
    transformer's channels are so large that they would drown the rest.
    """

    def __init__(
        self, network: ReconstructorNet, room: Classroom, look: Callable[[Tensor], Canvases]
    ) -> None:
        self.network, self._room, self._look = network, room, look
        self._forward = fused(network)
        self.optimiser = Optimiser(network, decay=0.06)
        sample = room.views(SAMPLE, CROP)
        self._spreads = {teacher: channel_spreads(teacher, sample) for teacher in room.teachers}

    def loss(self) -> Tensor:
        scenes = self._room.views(BATCH, CROP, TURNED)
        means, depth = self._look(scenes)
        with fast():
            pictures = self._forward(means.contiguous(), depth.contiguous())
        errors = [
            _error(teacher, self._spreads[teacher], *share)
            for teacher, share in self._room.shares(pictures, scenes)
        ]
        return PIXEL_WEIGHT * F.l1_loss(pictures, scenes) / 255 + torch.cat(errors).mean()


def channel_spreads(teacher: Teacher, scenes: Tensor) -> list[Tensor]:
    """For each stage, what brings its channels near one variance, which is 1 on average."""
    spreads = []
    for features in teacher.features(scenes):
        variances = features.float().var((0, 2, 3), keepdim=True)
        floored = variances + 0.05 * variances.median() + 1e-12
        spreads.append((floored * (variances / floored).mean().clamp(min=1e-3)).sqrt())
    return spreads


@fused
def _error(teacher: Teacher, spreads: list[Tensor], pictures: Tensor, scenes: Tensor) -> Tensor:
    stages = zip(teacher.features(pictures), teacher.features(scenes), spreads, strict=True)
    errors = [(found - true) / spread for found, true, spread in stages]
    total = WHOLE_WEIGHT * _norm(errors[-1].mean((2, 3), keepdim=True))
    total = total + REGION_WEIGHT * _norm(F.avg_pool2d(errors[-2], 4, 2))
    for weight, error in zip(STAGE_WEIGHTS, errors, strict=True):
        total = total + weight * _norm(error)
    return total


def _norm(errors: Tensor) -> Tensor:
    return (errors.square().mean((1, 2, 3)) + 1e-3).sqrt()
