"""The sparse sensor, for batches on the device. Cells lie exactly where the camera's do."""

import torch
from torch import Tensor

from foveate_training.hardware import DEVICE, PRECISION, fast, fused
from foveate_training.saccadic.convlstm import ConvLSTM


def cell_map(rows: Tensor, columns: Tensor, size: int, grid: Tensor | int) -> Tensor:
    """The cell of each pixel at these rows and columns of a square scene."""
    return rows * grid // size * grid + columns * grid // size


def sampled(fovea: Tensor, periphery: Tensor | float) -> Tensor:
    """The pixels that a glimpse reads: all of the fovea, and each other with this probability."""
    return fovea | (torch.rand(fovea.shape, device=DEVICE) < periphery)


class Reconstruction:
    """A ConvLSTM that is shown a batch of scenes, glimpse by glimpse."""

    def __init__(self, network: ConvLSTM) -> None:
        self._network, self._step = network, fused(network.forward)

    def begin(self, scenes: Tensor, cells: Tensor, periphery: Tensor | float) -> None:
        self._scenes, self._cells, self._periphery = scenes, cells, periphery
        self._encoded = self._network.encoded(scenes).to(
            PRECISION, memory_format=torch.channels_last, copy=True
        )
        self._pasted = torch.zeros((), dtype=torch.bool, device=DEVICE)
        # A blank state that looks like any other is one compilation fewer.
        learning = torch.is_grad_enabled()
        self.state = [part.requires_grad_(learning) for part in self._network.blank(self._encoded)]

    def look(self, foveae: Tensor) -> tuple[Tensor, Tensor]:
        """The output after one more glimpse of each scene, bare and with the foveae pasted on."""
        fovea = self._cells == foveae.view(-1, 1, 1, 1)
        self._pasted = self._pasted | fovea
        with fast():
            bare, self.state = self._step(
                self._encoded, sampled(fovea, self._periphery), self.state
            )
        return bare, torch.where(self._pasted, self._scenes, bare)
