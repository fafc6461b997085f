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


class ReconstructorLesson:
    """loss = λ·|y − x| + a mean over stages of ‖φ(y) − φ(x)‖ ÷ ‖φ(x)‖, for scene x and picture y.

    Deeper stages weigh more. Norms, not their squares, so that easy pictures still count.
    """

    def __init__(
        self, network: ReconstructorNet, room: Classroom, look: Callable[[Tensor], Canvases]
    ) -> None:
        self.network, self._room, self._look = network, room, look
        self.optimiser = Optimiser(network, decay=0.02)

    def loss(self) -> Tensor:
        scenes = self._room.views(BATCH, SIDE, TURNED)
        with fast():
            pictures = self.network(*self._look(scenes))
        errors = [_error(teacher, *share) for teacher, share in self._room.shares(pictures, scenes)]
        return PIXEL_WEIGHT * F.l1_loss(pictures, scenes) / 255 + torch.cat(errors).mean()


@fused
def _error(teacher: Teacher, pictures: Tensor, scenes: Tensor) -> Tensor:
    stages = list(zip(teacher.features(pictures), teacher.features(scenes), strict=True))
    total = pictures.new_zeros(())
    for depth, (found, true) in enumerate(stages, 1):
        errors = (found - true).square().mean((1, 2, 3), dtype=torch.float32)
        relative = errors / true.square().mean(dtype=torch.float32)
        total = total + (relative + 1e-3).sqrt() * depth / sum(range(len(stages) + 1))
    return total
