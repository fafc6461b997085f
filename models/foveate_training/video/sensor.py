"""The superpixel sensor in torch, for readouts that read every cell whole.

Pictures here hold the square root of light, from 0 to 1. That is close to how they are coded, and
makes the mean of light one square and one root.

A cell is halved 0 to 3 times down and across: its `depth`. Its 64 Haar coefficients fall into 16
bands, one for each depth, and a read gives exactly the bands that are no deeper than itself.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import CELL
from foveate.observer.video.planning import DEPTHS

BANDS = DEPTHS**2
QUARTER = CELL // 2
DARKEST = 1e-4
"""The least light that a root is taken of, since the root is infinitely steep at zero."""


def root(light: Tensor) -> Tensor:
    return light.clamp(min=DARKEST).sqrt()


def halved(planes: Tensor, times: int = 1) -> Tensor:
    return F.avg_pool2d(planes, 2**times)


def grown(planes: Tensor, factor: int) -> Tensor:
    """Each value, repeated over a square."""
    return F.interpolate(planes, scale_factor=factor)


def _haar(side: int) -> np.ndarray:
    """The orthonormal Haar matrix, coarsest row first."""
    if side == 1:
        return np.ones((1, 1))
    rows = np.kron(_haar(side // 2), [1, 1]), np.kron(np.eye(side // 2), [1, -1])
    return np.vstack(rows) / np.sqrt(2)


class Binning(nn.Module):
    """For planes that have `side` × `side` values to a cell."""

    haar: Tensor
    levels: Tensor
    band_depths: Tensor
    band_means: Tensor

    def __init__(self, side: int = CELL) -> None:
        super().__init__()
        self.side = side
        levels = torch.tensor([n.bit_length() for n in range(side)])
        bands = F.one_hot((DEPTHS * levels[:, None] + levels).flatten(), BANDS).T
        constants = {
            "haar": torch.from_numpy(_haar(side)),
            "levels": levels,
            "band_depths": torch.cartesian_prod(*[torch.arange(DEPTHS)] * 2).T[..., None, None],
            "band_means": bands / bands.sum(1, keepdim=True).clamp(min=1),
        }
        for name, value in constants.items():
            self.register_buffer(name, value.float(), persistent=False)

    def forward(self, planes: Tensor, depth: Tensor) -> Tensor:
        """Each value becomes the mean of its superpixel. `depth` is N×2×rows×columns."""
        count, channels, height, width = planes.shape
        side, rows = self.side, depth.shape[2]
        down = F.interpolate(depth[:, :1], scale_factor=(1, side))[:, :, :, None]
        keep_down = (down + 1 - self.levels[:, None]).clamp(0, 1)
        keep_across = (depth[:, 1:, ..., None] + 1 - self.levels).clamp(0, 1)
        lines = (count, channels, rows, side, width)
        means = self.haar.T @ (self.haar @ planes.reshape(lines) * keep_down)
        details = (means.reshape(-1, side) @ self.haar.T).reshape(lines)
        details = details * keep_across.reshape(count, 1, rows, 1, width)
        return (details.reshape(-1, side) @ self.haar).reshape(count, channels, height, width)

    def bands_read(self, depth: Tensor) -> Tensor:
        """N×16×rows×columns: 1 for the bands that this depth gives, and 0 for the rest."""
        down, across = (
            (depth[:, n : n + 1] + 1 - self.band_depths[n]).clamp(0, 1) for n in range(2)
        )
        return down * across

    def coefficients(self, planes: Tensor) -> Tensor:
        """N×channels×64×rows×columns."""
        cells = torch.unflatten(F.pixel_unshuffle(planes, self.side), 1, (-1, self.side**2))
        return torch.einsum("kp,ncpyx->nckyx", torch.kron(self.haar, self.haar), cells)

    def by_band(self, values: Tensor) -> Tensor:
        """N×16×rows×columns: the mean of one value for each coefficient, over each band."""
        return torch.einsum("bk,nkyx->nbyx", self.band_means, values.mean(1))
