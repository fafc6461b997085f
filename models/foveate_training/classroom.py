"""What both networks learn from: photographs, teachers, and episodes of the loop."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from foveate.camera.superpixels import BLOCKS, RINGS
from foveate.options import MIN_BUDGET
from foveate_training.hardware import DEVICE, fast, uniform
from foveate_training.photos import Photos
from foveate_training.simulation import BatchPolicy, Cameras, Canvases, episodes
from foveate_training.teachers import Teacher

CROP = 160
"""The side of the views that the reconstructor learns from."""
USUAL_BUDGET, BUDGET_SPREAD = 0.1, 0.7
"""Budgets are drawn log-normally: the median, and the standard deviation of the log."""
NOISY, SHAKEN, STEERED = 0.1, 0.05, 0.04
"""The shares of episodes with read noise, with camera shake, and with a fovea placed by hand."""
LATE = 0.2
"""About how often a budget is so large that the policy's second answer is for the finest blocks."""


class Classroom:
    def __init__(self, photos: Photos, teachers: Sequence[str]) -> None:
        self.photos = photos
        self.teachers = [Teacher(name, min(CROP, photos.size)) for name in teachers]

    def views(self, count: int, side: int, turned: float = 0.0) -> Tensor:
        """Crops save time, but a rigid teacher must see whole photographs."""
        whole = any(teacher.rigid for teacher in self.teachers)
        side = self.photos.size if whole else min(side, self.photos.size)
        return self.photos.views(max(count, len(self.teachers)), side, turned)

    def shares(self, *batches: Tensor) -> Iterator[tuple[Teacher, Sequence[Tensor]]]:
        """Each teacher's part: as cheap as one teacher, and no one's quirks can be played to."""
        parts = zip(*(each.tensor_split(len(self.teachers)) for each in batches), strict=True)
        return zip(self.teachers, parts, strict=True)


def budgets(count: int) -> Tensor:
    spread = BUDGET_SPREAD * torch.randn(count, 1, 1, 1, device=DEVICE)
    return (USUAL_BUDGET * spread.exp()).clamp(MIN_BUDGET, 0.95)


def look(scenes: Tensor, policy: BatchPolicy) -> list[Canvases]:
    """The moments of an episode on each scene, with a random budget and camera."""
    count, _, side, _ = scenes.shape
    noisy, shaken, steered = (uniform(0, 1, count, 1, 1, 1) < p for p in (NOISY, SHAKEN, STEERED))
    noise = noisy * uniform(0.8, 3.3, count, 1, 1, 1)
    by_hand = _fovea(count, side)

    def guide(canvas: Tensor, depth: Tensor) -> list[Tensor]:
        with fast():
            worth = policy(canvas, depth)
        return [torch.where(steered, *pair) for pair in zip(by_hand, worth, strict=True)]

    allowance = (budgets(count) * side**2).floor()
    return episodes(scenes, Cameras(allowance, noise, shaken.float()), guide)


def asked(moments: Sequence[Canvases]) -> Canvases:
    """What the policy is shown: every first moment, then every second or at times third."""
    first, second, third, _ = moments
    late = uniform(0, 1, len(first.depth), 1, 1, 1) < LATE
    return Canvases(
        torch.cat((first.at(2), torch.where(late, third.at(2), second.at(2)))),
        torch.cat((first.depth, torch.where(late, third.depth, second.depth))),
    )


def _fovea(count: int, side: int) -> list[Tensor]:
    """The worth that reads rings round one point, as a `Fovea` does."""
    y, x = uniform(0, side, 2, count, 1, 1, 1)
    middles = (torch.arange(block / 2, side, block, device=DEVICE) for block in BLOCKS)
    return [
        -torch.hypot(middle[:, None] - y, middle - x) / reach
        for middle, reach in zip(middles, RINGS, strict=True)
    ]
