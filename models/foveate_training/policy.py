"""Teaching the policy what each read is worth: the error it removes × how much that matters.

The error is the detail of (scene − the reconstructor's picture so far), so what can be guessed is
not read. How much it matters comes from a teacher: the strength of its last features at that
place, and the size of its gradient at that place and scale.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.arrays import Planes
from foveate.camera.patterns import BLOCKS, CELL
from foveate.observer.canvas import DIAGONAL, Canvas, Depth
from foveate.observer.details import Worth
from foveate_training.classroom import Classroom
from foveate_training.hardware import DEVICE, batch, fast, scenes
from foveate_training.networks import PolicyNet, ReconstructorNet

BATCH, SIDE, EPISODES_A_STEP, REPLAY = 24, 192, 2, 4096
LEVEL_WEIGHTS = (1.0, 1.5, 0.5)
STRENGTH_POWER, GRADIENT_POWER = 0.7, 0.6
_SIGNS = torch.tensor([[1.0, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]).view(3, 1, 2, 2) / 4


class Moment(NamedTuple):
    """What the policy saw when it was asked, and what each detail turned out to be worth."""

    canvas: Planes
    depth: Depth
    worth: list[Tensor]


class PolicyLesson:
    """Regression on recent moments of the policy's own episodes.

    The loss is the Tweedie deviance of power 1.5, whose best answer is the mean worth, and which
    cares more for large worths than a loss on their logs would.
    """

    decay = 0.1

    def __init__(
        self, network: PolicyNet, room: Classroom, reconstructor: ReconstructorNet
    ) -> None:
        self.network, self._room, self._reconstructor = network, room, reconstructor
        self._moments: deque[Moment] = deque(maxlen=REPLAY)

    def loss(self) -> Tensor:
        for _ in range(EPISODES_A_STEP if self._moments else BATCH):
            self._play()
        moments = [
            self._moments[n] for n in self._room.random.integers(len(self._moments), size=BATCH)
        ]
        depth = batch([moment.depth for moment in moments])
        with fast():
            guesses = self.network(batch([moment.canvas for moment in moments]), depth)
        loss = torch.zeros((), device=DEVICE)
        for level, (guess, block) in enumerate(zip(guesses, BLOCKS, strict=True)):
            true = torch.stack([moment.worth[level] for moment in moments]).float()
            root = ((guess.float() - PolicyNet.LEVEL_WORTH[level]) / 2).exp()
            unread = depth[:, DIAGONAL, None, :: block // 2, :: block // 2] <= level
            deviance = 2 * (true / root + root - 2 * true.sqrt())
            loss = loss + LEVEL_WEIGHTS[level] * (deviance * unread).mean()
        return loss

    def _play(self) -> None:
        room = self._room
        view = room.photos.view(room.side(SIDE), room.random)
        scene = scenes([view])
        weights = _sensitivities(*room.teacher().attention(scene))

        @torch.no_grad()
        def policy(canvas: Canvas) -> Worth:
            seen, depth = canvas.at(2).copy(), canvas.depth.copy()
            with fast():
                picture = self._reconstructor(batch([canvas.at(1)]), batch([depth]))
                guesses = self.network(batch([seen]), batch([depth]))
            errors = (_detail_sizes(scene - picture, block) / 4 + 0.12 for block in BLOCKS)
            worth = [
                (error * weight)[0].half() for error, weight in zip(errors, weights, strict=True)
            ]
            self._moments.append(Moment(seen, depth, worth))
            return [np.asarray(guess[0].float().contiguous().cpu()) for guess in guesses]

        room.look(view, policy)


def _detail_sizes(images: Tensor, block: int) -> Tensor:
    """N×3×rows×columns: each block's three details, as root mean squares over the colours."""
    quarters = F.avg_pool2d(images, block // 2).flatten(0, 1)[:, None]
    details = F.conv2d(quarters, _SIGNS.to(DEVICE), stride=2)
    return details.reshape(len(images), -1, *details.shape[1:]).square().mean(1).sqrt()


def _sensitivities(strength: Tensor, gradient: Tensor) -> list[Tensor]:
    """For each block size, how the teacher heeds each block: smooth, and near 1 on average."""
    strength = strength - 0.8 * strength.amin()
    strength = F.interpolate(
        strength / (strength.mean() + 1e-20), gradient.shape[-1] // CELL, mode="bilinear"
    )
    weights = []
    for block in BLOCKS:
        sizes = _detail_sizes(gradient.mean(1, keepdim=True), block)
        cells = F.avg_pool2d(sizes.square().mean(1, keepdim=True), CELL // block).sqrt()
        smooth = F.avg_pool2d(cells / (cells.mean() + 1e-20), 3, 1, 1, count_include_pad=False)
        weight = (strength + 0.05) ** STRENGTH_POWER * (smooth + 0.02) ** GRADIENT_POWER
        weights.append(F.interpolate(weight, sizes.shape[2:], mode="bilinear"))
    return weights
