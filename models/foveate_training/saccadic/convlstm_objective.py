"""The ConvLSTM's loss on random foveae: MSE + (1 − SSIM)."""

import torch
from torch import Tensor

from foveate_training.dataset import Photos, uniform
from foveate_training.devices import autocast, compiled, precision
from foveate_training.optimiser import Optimiser
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.rewards import ssim
from foveate_training.saccadic.sensor import GLIMPSES, random_grids, random_peripheries, sampled

ERROR_UNIT = 1 / 3
"""About a photograph's standard deviation in each opponent colour. MSE is taken in those: in red,
green and blue colour counts so little that the network settles on grey pictures."""
DARKENED = 0.1
"""The share of crops that are darkened, as signs at dusk are."""


class Reconstruction:
    """A ConvLSTM that is shown a batch of scenes, glimpse by glimpse."""

    def __init__(self, network: ConvLSTM) -> None:
        self._network, self._step = network, compiled(network.forward)

    def begin(self, scenes: Tensor, cells: Tensor, periphery: Tensor | float) -> None:
        self._scenes, self._cells, self._periphery = scenes, cells, periphery
        self._encoded = self._network.encoded(scenes).to(
            precision(scenes.device), memory_format=torch.channels_last, copy=True
        )
        self._pasted = scenes.new_zeros((), dtype=torch.bool)
        # With the same gradient flags as later states, the blank one needs no second compilation.
        learning = torch.is_grad_enabled()
        self.state = [part.requires_grad_(learning) for part in self._network.blank(self._encoded)]

    def look(self, foveae: Tensor) -> tuple[Tensor, Tensor]:
        """The output after one more glimpse of each scene, bare and with the foveae pasted on."""
        fovea = self._cells == foveae.view(-1, 1, 1, 1)
        self._pasted = self._pasted | fovea
        with autocast(foveae.device):
            bare, self.state = self._step(
                self._encoded, sampled(fovea, self._periphery), self.state
            )
        return bare, torch.where(self._pasted, self._scenes, bare)


class ConvLSTMObjective:
    """Every glimpse counts in the loss, in proportion to its number."""

    def __init__(self, network: ConvLSTM, photos: Photos, batch: int, side: int) -> None:
        self.network, self.optimiser = network, Optimiser(network)
        self._photos, self._batch, self._side = photos, batch, min(side, photos.size)
        self._reconstruction = Reconstruction(network)
        self._weights = torch.arange(1.0, GLIMPSES + 1, device=photos.device)

    def loss(self) -> Tensor:
        scenes, size = self._photos.crops(self._batch, self._side), self._photos.size
        gain = 1 - (uniform(scenes) < DARKENED) * uniform(scenes, 0.3, 0.85)
        scenes = (gain * scenes).round()
        grid, cells = random_grids(scenes, size)
        self._reconstruction.begin(scenes, cells, random_peripheries(scenes))
        foveae = (uniform(scenes, channels=GLIMPSES) * grid**2).long().unbind(1)
        bare, pasted = map(torch.cat, zip(*map(self._reconstruction.look, foveae), strict=True))
        scenes = scenes.repeat(GLIMPSES, 1, 1, 1)
        # MSE is of the bare output, so that the state, which the actor sees, holds the foveae too.
        errors = self.network.in_opponents(bare - scenes) / ERROR_UNIT
        losses = errors.square().mean((1, 2, 3)) + 1 - ssim(pasted, scenes)
        return (losses.view(GLIMPSES, -1).mean(1) * self._weights).sum() / self._weights.sum()
