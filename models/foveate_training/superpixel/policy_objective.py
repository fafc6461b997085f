"""The policy's loss. A read's worth is the error that it removes × how much that error matters.

The error is the detail of (scene − the reconstructor's picture so far), so what can be guessed is
not read. How much it matters comes from a teacher: the strength of its last features at that
place, and the size of its gradient at that place and scale.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.camera.superpixels import BLOCKS, CELL
from foveate.observer.superpixel.canvas import DIAGONAL
from foveate_training.devices import autocast
from foveate_training.optimiser import Optimiser
from foveate_training.superpixel.networks import PolicyNet, ReconstructorNet
from foveate_training.superpixel.simulation import look, policy_inputs
from foveate_training.teachers import TeacherDataset

BATCH = {"cpu": 8, "cuda": 96}
CROP = 192
LEVEL_WEIGHTS = (1.0, 1.5, 0.5)
STRENGTH_POWER, GRADIENT_POWER = 0.7, 0.6


class PolicyObjective:
    """Regression on the canvases of the policy's own episodes."""

    def __init__(
        self, network: PolicyNet, data: TeacherDataset, reconstructor: ReconstructorNet
    ) -> None:
        self.network, self._data, self._reconstructor = network, data, reconstructor
        self.optimiser = Optimiser(network, decay=0.1)

    def loss(self) -> Tensor:
        scenes = self._data.crops(BATCH[self._data.device.type], CROP)
        canvas, depth = policy_inputs(look(scenes, self.network))
        with autocast(scenes.device):
            guesses = self.network(canvas, depth)
            with torch.no_grad():
                pictures = self._reconstructor(F.interpolate(canvas, scale_factor=2.0), depth)
        maps = [sensitivities(*each.saliency(*part)) for each, part in self._data.split(scenes)]
        weights = [torch.cat(level) for level in zip(*maps, strict=True)]
        errors = scenes.repeat(2, 1, 1, 1) - pictures
        loss = scenes.new_zeros(())
        for level, (guess, block) in enumerate(zip(guesses, BLOCKS, strict=True)):
            true = (_detail_sizes(errors, block) / 4 + 0.12) * weights[level].repeat(2, 1, 1, 1)
            unread = depth[:, DIAGONAL, None, :: block // 2, :: block // 2] <= level
            losses = deviance(guess - PolicyNet.LEVEL_WORTH[level], true)
            loss = loss + LEVEL_WEIGHTS[level] * (losses * unread).mean()
        return loss


def deviance(logs: Tensor, true: Tensor) -> Tensor:
    """Tweedie's, of power 1.5. Its best answer is the log of the mean worth.

    It cares more for large worths than a loss on their logs would.
    """
    root = (logs / 2).exp()
    return 2 * (true / root + root - 2 * true.sqrt())


def _detail_sizes(images: Tensor, block: int) -> Tensor:
    """N×3×rows×columns: each block's across, down and diagonal details, as RMS over colours."""
    a, b, c, d = F.pixel_unshuffle(F.avg_pool2d(images, block // 2)[:, :, None], 2).unbind(2)
    details = torch.stack((a - b + c - d, a + b - c - d, a - b - c + d), 2) / 4
    return details.square().mean(1).sqrt()


def _relative(maps: Tensor) -> Tensor:
    return maps / (maps.mean((1, 2, 3), keepdim=True) + 1e-20)


def sensitivities(strength: Tensor, gradient: Tensor) -> list[Tensor]:
    """For each block size, a smooth map of what matters to the teacher, with a mean near 1."""
    strength = _relative(strength - 0.8 * strength.amin((2, 3), keepdim=True))
    strength = F.interpolate(strength, gradient.shape[-1] // CELL, mode="bilinear")
    weights = []
    for block in BLOCKS:
        sizes = _detail_sizes(gradient.mean(1, keepdim=True), block)
        cells = F.avg_pool2d(sizes.square().mean(1, keepdim=True), CELL // block).sqrt()
        smooth = F.avg_pool2d(_relative(cells), 3, 1, 1, count_include_pad=False)
        weight = (strength + 0.05) ** STRENGTH_POWER * (smooth + 0.02) ** GRADIENT_POWER
        weights.append(F.interpolate(weight, sizes.shape[2:], mode="bilinear"))
    return weights
