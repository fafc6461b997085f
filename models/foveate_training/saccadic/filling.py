"""Teaching the ConvLSTM to fill in: loss = MSE + (1 − SSIM), on random foveae, without labels."""

import math

import torch
from torch import Tensor

from foveate_training.hardware import DEVICE, uniform
from foveate_training.optimiser import Optimiser
from foveate_training.photos import Photos
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.fidelity import ssim
from foveate_training.saccadic.sensor import Reconstruction, cell_map

GLIMPSES = 7
ERROR_UNIT = 1 / 3
"""About a photograph's standard deviation in each opponent colour. MSE is taken in those: in red,
green and blue it minds colour so little that the network settles on grey pictures."""
DIMMED = 0.1
"""The share of crops that are darkened, as signs at dusk are."""


class FillingLesson:
    """Each crop is a window on a whole scene's grid, so it meets a fovea as often as that does.

    Every glimpse counts in the loss, in proportion to its number.
    """

    def __init__(self, network: ConvLSTM, photos: Photos, batch: int, side: int) -> None:
        self.network, self.optimiser = network, Optimiser(network)
        self._photos, self._batch, self._side = photos, batch, min(side, photos.size)
        self._reconstruction = Reconstruction(network)
        self._weights = torch.arange(1.0, GLIMPSES + 1, device=DEVICE)

    def loss(self) -> Tensor:
        each, size = (self._batch, 1, 1, 1), self._photos.size
        gain = 1 - (uniform(0, 1, *each) < DIMMED) * uniform(0.3, 0.85, *each)
        scenes = (gain * self._photos.views(self._batch, self._side)).round()
        grid = 4 + 3 * torch.randint(2, each, device=DEVICE)
        top, left = torch.randint(size - self._side + 1, (2, *each), device=DEVICE)
        along = torch.arange(self._side, device=DEVICE)
        cells = cell_map(top + along[:, None], left + along, size, grid)
        self._reconstruction.begin(scenes, cells, _peripheries(each))
        foveae = (uniform(0, 1, GLIMPSES, *each) * grid**2).long()
        bare, pasted = map(torch.cat, zip(*map(self._reconstruction.look, foveae), strict=True))
        scenes = scenes.repeat(GLIMPSES, 1, 1, 1)
        # MSE is of the bare output, so that the state, which the actor sees, holds the foveae too.
        errors = self.network.in_opponents(bare - scenes) / ERROR_UNIT
        losses = errors.square().mean((1, 2, 3)) + 1 - ssim(pasted, scenes)
        return (losses.view(GLIMPSES, -1).mean(1) * self._weights).sum() / self._weights.sum()


def _peripheries(shape: tuple[int, ...]) -> Tensor:
    """Mostly near 2%, and one in five from anywhere between 1% and 13%."""
    usual = 0.02 * (0.3 * torch.randn(shape, device=DEVICE)).exp()
    wide = uniform(math.log(0.01), math.log(0.13), *shape).exp()
    return torch.where(uniform(0, 1, *shape) < 0.2, wide, usual)
