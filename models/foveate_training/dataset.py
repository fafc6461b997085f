"""The photographs of a run, and random augmented batches of them."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import FoveateError, ImageError
from foveate.images import read_scene
from foveate.images.folders import find_images, spread
from foveate.images.framing import frame

HOLD_EVERY = 16
MOST_HELD_BACK = 300


def uniform(batch: Tensor, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
    """N×channels×1×1 random numbers, for a batch of N and on its device."""
    return low + (high - low) * torch.rand(len(batch), channels, 1, 1, device=batch.device)


class Photos:
    """Up to `limit` of a folder's images, on the device as squares of `size`. Some are held back.

    `pixels` is N×3×size×size uint8, and `paths` names its photographs in order.
    """

    def __init__(
        self, folder: Path, size: int, limit: int, skip: Callable[[str], None], device: torch.device
    ) -> None:
        found = spread(find_images(folder), limit)
        self.folder, self.size, self.device = folder, size, device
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
        self.pixels = torch.from_numpy(squares[: len(self)]).to(device).permute(0, 3, 1, 2)

    def __len__(self) -> int:
        return len(self.paths)

    def crops(self, count: int, side: int, transposed: float = 0.0) -> Tensor:
        """Random crops: shifted, mirrored, shrunk and tinted. A share of them is `transposed`.

        A crop that is not shrunk falls on whole pixels, so it stays as sharp as it was.
        """
        photos = self.pixels[torch.randint(len(self), (count,), device=self.device)].float()
        span = (side * uniform(photos, 0.6, 1.45)).round().clamp(side, self.size)
        corner = (uniform(photos, channels=2) * (self.size - span + 1)).floor()
        along = (torch.arange(side, device=self.device) + 0.5) * span / side
        x, y = ((corner + along) * 2 / self.size - 1).expand(-1, -1, side, -1).unbind(1)
        grid = torch.stack((x, y.mT), -1)
        grid = torch.where(uniform(photos) < transposed, grid.transpose(1, 2), grid)
        grid = torch.where(uniform(photos) < 0.5, grid.flip(2), grid)
        return _tinted(F.grid_sample(photos, grid, "bicubic", "border", align_corners=False))


class LabelledPhotos:
    """Batches of the photographs that have a label, augmented so that the subject stays whole.

    Traffic `signs` are never mirrored, since that changes their meaning. Their colours vary only
    by a gain, since an offset would clip the few grey levels of a dark sign.
    """

    def __init__(self, photos: Photos, labels: Mapping[Path, int], batch: int, signs: bool) -> None:
        self.photos, self.batch, self._signs = photos, batch, signs
        rows = [(n, labels[path]) for n, path in enumerate(photos.paths) if path in labels]
        self._rows = torch.tensor(rows, device=photos.device)

    def __len__(self) -> int:
        return len(self._rows)

    def draw(self) -> tuple[Tensor, Tensor]:
        """N×3×size×size grey levels, and their labels."""
        picks = torch.randint(len(self), (self.batch,), device=self.photos.device)
        indices, labels = self._rows[picks].unbind(1)
        views = self._warped(self.photos.pixels[indices].float())
        if self._signs:
            gain = uniform(views, 0.6, 1.5) * uniform(views, 0.88, 1.12, channels=3)
            views = (gain * views).round().clamp(0, 255)
        else:
            views = _tinted(views)
        return views.contiguous(memory_format=torch.channels_last), labels

    def _warped(self, photos: Tensor) -> Tensor:
        smallest, largest, degrees = (0.82, 1.15, 10) if self._signs else (0.7, 1.0, 4)
        size = self.photos.size
        along = (torch.arange(size, device=photos.device) + 0.5) * 2 / size - 1
        span = uniform(photos, smallest, largest)
        turn = uniform(photos, -1, 1) * math.radians(degrees)
        x, y = span * uniform(photos, 0.94, 1.06) * along, span * along[:, None]
        if not self._signs:
            x = torch.where(uniform(photos) < 0.5, x, -x)
        grid = torch.cat((x * turn.cos() - y * turn.sin(), x * turn.sin() + y * turn.cos()), 1)
        grid = grid + (1 - span).clamp(min=0.12) * uniform(photos, -1, 1, channels=2)
        return F.grid_sample(photos, grid.movedim(1, -1), "bilinear", "reflection", False)


def _tinted(views: Tensor) -> Tensor:
    """Whole grey levels, with colour, contrast and sharpness varied at random."""
    grey = views.mean(1, keepdim=True)
    detail = grey - F.avg_pool2d(grey, 3, 1, 1, count_include_pad=False)
    views = grey + uniform(views, 0.7, 1.3) * (views - grey)
    views = views + uniform(views, -0.3, 0.6).relu() * detail
    gain = uniform(views, 0.8, 1.15) * uniform(views, 0.93, 1.07, channels=3)
    return (110 + gain * (views - 110) + uniform(views, -15, 15)).round().clamp(0, 255)
