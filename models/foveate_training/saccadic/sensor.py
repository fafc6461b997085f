"""The sparse sensor for batches. Each pixel of a periphery is drawn by its own coin."""

import math

import torch
from torch import Tensor

from foveate_training.dataset import uniform

GLIMPSES = 7


def cell_map(rows: Tensor, columns: Tensor, size: int, grid: Tensor | int) -> Tensor:
    """The cell of each pixel at these rows and columns of a square scene, as in the camera."""
    return rows * grid // size * grid + columns * grid // size


def sampled(fovea: Tensor, periphery: Tensor | float) -> Tensor:
    """The pixels that a glimpse reads: all of the fovea, and each other with this probability."""
    return fovea | (torch.rand(fovea.shape, device=fovea.device) < periphery)


def random_grids(crops: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Either preset's grid for each crop, and its cells as a window on a scene of side `size`.

    So a crop meets a fovea as often as a whole scene does.
    """
    grid, side = torch.where(uniform(crops) < 0.5, 4, 7), crops.shape[-1]
    top, left = uniform(crops, 0, size - side + 1, channels=2).long().chunk(2, 1)
    along = torch.arange(side, device=crops.device)
    return grid, cell_map(top + along[:, None], left + along, size, grid)


def random_peripheries(scenes: Tensor) -> Tensor:
    """Mostly near 2%, and one in five from anywhere between 1% and 13%."""
    usual = 0.02 * (0.3 * torch.randn(len(scenes), 1, 1, 1, device=scenes.device)).exp()
    wide = uniform(scenes, math.log(0.01), math.log(0.13)).exp()
    return torch.where(uniform(scenes) < 0.2, wide, usual)


def random_reads(crops: Tensor, size: int, progress: Tensor) -> Tensor:
    """The pixels read after `progress`, 0 to 1, of a random episode on each crop.

    Foveae lean to the middle, as learned ones do.
    """
    grid, cells = random_grids(crops, size)
    taken = (progress * torch.where(grid == 4, 5, GLIMPSES)).floor() + 1
    rows, columns = (
        (grid * (uniform(crops, channels=GLIMPSES) + uniform(crops, channels=GLIMPSES)) / 2).long()
        for _ in range(2)
    )
    foveae = rows * grid + columns
    foveae[:, :1] = (uniform(crops) * grid**2).long()
    numbers = torch.arange(GLIMPSES, device=crops.device).view(-1, 1, 1)
    foveal = (cells == foveae.where(numbers < taken, -1)).any(1, keepdim=True)
    return sampled(foveal, 1 - (1 - random_peripheries(crops)) ** taken)
