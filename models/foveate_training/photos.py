"""The photographs of a run, and random views of them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import FoveateError, ImageError
from foveate.images import read_scene
from foveate.images.folders import find_images, spread
from foveate.images.framing import frame
from foveate_training.hardware import DEVICE, uniform

HOLD_EVERY = 16
MOST_HELD_BACK = 300


class Photos:
    """Up to `limit` of a folder's images, on the device as squares of `size`. Some are held back.

    `pixels` is N×3×size×size uint8, and `paths` names its photographs in order.
    """

    def __init__(self, folder: Path, size: int, limit: int, skip: Callable[[str], None]) -> None:
        found = spread(find_images(folder), limit)
        self.size = size
        self.paths: list[Path] = []
        self.held_back: list[Path] = []
        squares = np.empty((len(found), size, size, 3), np.uint8)
        for n, path in enumerate(found):
            try:
                squares[len(self)] = frame(read_scene(path), size, crop=1)
            except FoveateError as error:
                skip(f"{path}: {error}")
                continue
            held = len(self.held_back) < min(n // HOLD_EVERY + 1, MOST_HELD_BACK)
            (self.held_back if held else self.paths).append(path)
        if not self.paths:
            raise ImageError(f"training needs two readable images in {folder}, or more")
        self.pixels = torch.from_numpy(squares[: len(self)]).to(DEVICE).permute(0, 3, 1, 2)

    def __len__(self) -> int:
        return len(self.paths)

    def views(self, count: int, side: int, turned: float = 0.0) -> Tensor:
        """Varied views of photographs drawn at random."""
        picks = torch.randint(len(self), (count,), device=DEVICE)
        return tinted(squares(self.pixels[picks].float(), side, turned))


def squares(photos: Tensor, side: int, turned: float = 0.0) -> Tensor:
    """A square of each: placed, mirrored and at times shrunk at random. Some lie on their side.

    A square that is not shrunk falls on whole pixels, so it stays as sharp as it was.
    """
    count, _, size, _ = photos.shape
    span = (side * uniform(0.6, 1.45, count, 1, 1)).round().clamp(side, size)
    corner = (uniform(0, 1, count, 2, 1) * (size - span + 1)).floor()
    along = (torch.arange(side, device=DEVICE) + 0.5) * span / side
    lines = (corner + along) * 2 / size - 1
    x, y = lines[:, 0, None, :].expand(-1, side, -1), lines[:, 1, :, None].expand(-1, -1, side)
    grid = torch.stack((x, y), -1)
    grid = torch.where(uniform(0, 1, count, 1, 1, 1) < turned, grid.transpose(1, 2), grid)
    grid = torch.where(uniform(0, 1, count, 1, 1, 1) < 0.5, grid.flip(2), grid)
    return F.grid_sample(photos, grid, "bicubic", "border", align_corners=False)


def tinted(views: Tensor) -> Tensor:
    """Whole grey levels, with colour, contrast and sharpness varied at random."""
    count = len(views)
    grey = views.mean(1, keepdim=True)
    detail = grey - F.avg_pool2d(grey, 3, 1, 1, count_include_pad=False)
    views = grey + uniform(0.7, 1.3, count, 1, 1, 1) * (views - grey)
    views = views + uniform(-0.3, 0.6, count, 1, 1, 1).relu() * detail
    gain = uniform(0.8, 1.15, count, 1, 1, 1) * uniform(0.93, 1.07, count, 3, 1, 1)
    views = 110 + gain * (views - 110) + uniform(-15, 15, count, 1, 1, 1)
    return views.round().clamp(0, 255)
