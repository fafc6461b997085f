"""Teaching the reconstructor: a teacher should find the same features in picture and scene."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate_training.classroom import Classroom
from foveate_training.hardware import ON_GPU, fast, fused
from foveate_training.networks import ReconstructorNet
from foveate_training.optimiser import Optimiser
from foveate_training.simulation import Canvases
from foveate_training.teachers import Teacher

BATCH, SIDE = (96, 160) if ON_GPU else (12, 128)
TURNED = 0.25
PIXEL_WEIGHT = 2.0
STAGE_WEIGHTS = (0.14, 0.29, 0.43, 0.14)
REGION_WEIGHT, WHOLE_WEIGHT = 0.15, 0.3


class ReconstructorLesson:
    """loss = λ·|y − x| + Σ w·‖φ(y) − φ(x)‖ ÷ ‖φ(x)‖, for scene x and picture y.

    Each φ is a stage of a teacher's features, or a deep stage's mean over regions or over the whole
    picture. Those means ask for the right texture where its exact place cannot be known. Norms,
    not their squares, so that easy pictures still count.
    """

    def __init__(
        self, network: ReconstructorNet, room: Classroom, look: Callable[[Tensor], Canvases]
    ) -> None:
        self.network, self._room, self._look = network, room, look
        self._forward = fused(network)
        self.optimiser = Optimiser(network, decay=0.06)

    def loss(self) -> Tensor:
        scenes = self._room.views(BATCH, SIDE, TURNED)
        means, depth = self._look(scenes)
        with fast():
            pictures = self._forward(means.contiguous(), depth.contiguous())
        errors = [_error(teacher, *share) for teacher, share in self._room.shares(pictures, scenes)]
        return PIXEL_WEIGHT * F.l1_loss(pictures, scenes) / 255 + torch.cat(errors).mean()


@fused
def _error(teacher: Teacher, pictures: Tensor, scenes: Tensor) -> Tensor:
    found, true = teacher.features(pictures), teacher.features(scenes)
    total = WHOLE_WEIGHT * _distance(*(f[-1].mean((2, 3), keepdim=True) for f in (found, true)))
    total = total + REGION_WEIGHT * _distance(*(F.avg_pool2d(f[-2], 4, 2) for f in (found, true)))
    for weight, ours, theirs in zip(STAGE_WEIGHTS, found, true, strict=True):
        total = total + weight * _distance(ours, theirs)
    return total


def _distance(found: Tensor, true: Tensor) -> Tensor:
    errors = (found - true).square().mean((1, 2, 3), dtype=torch.float32)
    return (errors / true.square().mean(dtype=torch.float32) + 1e-3).sqrt()
