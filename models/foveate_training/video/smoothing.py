"""Ramps that turn flat superpixels into a smooth picture, and keep each superpixel's mean."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate_training.video.motion import doubled
from foveate_training.video.sensor import QUARTER, Binning, grown, halved

STEEPNESS = 1.25
"""A difference across three bins understates the slope of the middle one by about this factor."""


class Smoothing(nn.Module):
    """It has no weights, and works in bins of 4. Short training would not learn as much."""

    shapes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.quarters = Binning(2)
        along = torch.arange(QUARTER).expand(QUARTER, -1)
        ramp, teeth = along - (QUARTER - 1) / 2, along % 2 - 0.5
        shapes = torch.stack((torch.ones_like(ramp), ramp, teeth, ramp.T, teeth.T), -1)
        shapes = torch.einsum("yxs,cd->cyxsd", shapes, torch.eye(3))
        self.register_buffer("shapes", shapes.reshape(3 * QUARTER**2, -1, 1, 1), persistent=False)

    def forward(self, samples: Tensor, prior: Tensor, trust: Tensor, depth: Tensor) -> Tensor:
        """What to add to each of a bin's 3×4×4 values. A trusted prior brings its own ramps."""
        offset, across, down = (
            new - trust * old
            for new, old in zip(
                self._slopes(samples, depth), self._slopes(prior, depth), strict=True
            )
        )
        weights = [offset]
        for slope, halvings in zip(
            (across, down), torch.split(grown(depth, 2), 1, 1)[::-1], strict=True
        ):
            weights += [slope * (halvings < 2), slope * (halvings == 2)]
        return F.conv2d(torch.cat(weights, 1), self.shapes)

    def _slopes(self, quarters: Tensor, depth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each quarter's likely offset from its sample, and its slopes across and down."""
        smooth = doubled(halved(quarters))
        offset = STEEPNESS * (smooth - self.quarters(smooth, depth))
        wide, scale = F.pad(quarters + offset, (1, 1, 1, 1), "replicate"), STEEPNESS / (2 * QUARTER)
        across = wide[..., 1:-1, 2:] - wide[..., 1:-1, :-2]
        return offset, scale * across, scale * (wide[..., 2:, 1:-1] - wide[..., :-2, 1:-1])
