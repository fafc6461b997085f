"""Labelled photographs, and random views of them that keep the whole subject in sight."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import LabelError
from foveate_training.hardware import DEVICE, uniform
from foveate_training.photos import Photos, tinted


@dataclass(frozen=True)
class Jitter:
    """The least and most of a photograph's side that a view spans, and how else it may differ."""

    spans: tuple[float, float]
    degrees: float
    mirrored: bool


PHOTOS = Jitter((0.7, 1.0), 4, mirrored=True)
SIGNS = Jitter((0.82, 1.15), 10, mirrored=False)
"""A mirrored sign means something else."""


class LabelledViews:
    """Batches of views of the photographs that have a label."""

    def __init__(
        self, photos: Photos, labels: Mapping[Path, int], batch: int, jitter: Jitter
    ) -> None:
        kept = {n: labels[path] for n, path in enumerate(photos.paths) if path in labels}
        if not kept:
            raise LabelError("none of the photographs that were read has a label")
        self.size, self._pixels, self._batch, self._jitter = (
            photos.size,
            photos.pixels,
            batch,
            jitter,
        )
        self._kept = torch.tensor(list(kept), device=DEVICE)
        self._labels = torch.tensor(list(kept.values()), device=DEVICE)

    def __len__(self) -> int:
        return len(self._kept)

    def draw(self) -> tuple[Tensor, Tensor]:
        """N×3×size×size grey levels, and their labels."""
        picks = torch.randint(len(self), (self._batch,), device=DEVICE)
        views = self._moved(self._pixels[self._kept[picks]].float())
        views = tinted(views) if self._jitter.mirrored else _lit(views)
        return views.contiguous(memory_format=torch.channels_last), self._labels[picks]

    def _moved(self, photos: Tensor) -> Tensor:
        jitter, each = self._jitter, (self._batch, 1, 1)
        along = (torch.arange(self.size, device=DEVICE) + 0.5) * 2 / self.size - 1
        span = uniform(*jitter.spans, *each)
        turn = uniform(-1, 1, *each) * math.radians(jitter.degrees)
        x, y = span * uniform(0.94, 1.06, *each) * along, span * along[:, None]
        if jitter.mirrored:
            x = torch.where(uniform(0, 1, *each) < 0.5, x, -x)
        grid = torch.stack((x * turn.cos() - y * turn.sin(), x * turn.sin() + y * turn.cos()), -1)
        slack = (1 - span).clamp(min=0.12)[..., None]
        grid = grid + slack * uniform(-1, 1, *each, 2)
        return F.grid_sample(photos, grid, "bilinear", "reflection", align_corners=False)


def _lit(signs: Tensor) -> Tensor:
    """A gain, which keeps a dark sign's few grey levels where an offset would clip them."""
    count = len(signs)
    gain = uniform(0.6, 1.5, count, 1, 1, 1) * uniform(0.88, 1.12, count, 3, 1, 1)
    return (gain * signs).round().clamp(0, 255)
