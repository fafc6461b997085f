"""Teaching the reconstructor: a teacher should find the same features in picture and scene."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.arrays import Picture
from foveate.observer.canvas import Canvas
from foveate_training.classroom import Classroom
from foveate_training.hardware import batch, fast, scenes
from foveate_training.networks import ReconstructorNet

BATCH, SIDE = 12, 128
PIXEL_WEIGHT = 2.0


class ReconstructorLesson:
    """loss = λ·|y − x| + a mean over stages of ‖φ(y) − φ(x)‖ ÷ ‖φ(x)‖, for scene x and picture y.

    Deeper stages weigh more. Norms, not their squares, so that easy pictures still count.
    """

    decay = 0.02

    def __init__(
        self, network: ReconstructorNet, room: Classroom, look: Callable[[Picture], Canvas]
    ) -> None:
        self.network, self._room, self._look = network, room, look

    def loss(self) -> Tensor:
        room, teacher = self._room, self._room.teacher()
        views = [room.photos.view(room.side(SIDE), room.random) for _ in range(BATCH)]
        canvases = [self._look(view) for view in views]
        wanted = scenes(views)
        with fast():
            pictures = self.network(
                batch([c.at(1) for c in canvases]), batch([c.depth for c in canvases])
            )
        loss = PIXEL_WEIGHT * F.l1_loss(pictures, wanted) / 255
        stages = list(zip(teacher.features(pictures), teacher.features(wanted), strict=True))
        for depth, (found, true) in enumerate(stages, 1):
            errors = (found - true).square().mean((1, 2, 3), dtype=torch.float32)
            relative = errors / true.square().mean(dtype=torch.float32)
            loss = loss + (relative + 1e-3).sqrt().mean() * depth / sum(range(len(stages) + 1))
        return loss
