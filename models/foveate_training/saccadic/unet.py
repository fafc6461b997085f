"""The presets' own networks: `default`'s two, behind a fill of the pixels that were not read.

Both take the samples on black as `canvas`, and as `depth` a plane that is 1 where they were read.
The fill is a normalised convolution: blurred samples ÷ the same blur of that plane.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.observer.networks.models import SPARSE_POLICY, SPARSE_RECONSTRUCTOR
from foveate.observer.saccadic.unet import POLICY_SIDE
from foveate_training.superpixel.networks import (
    CHANGE_SCALE,
    PATCH,
    PolicyNet,
    ReconstructorNet,
    Stem,
    conv,
)

SIGMA, RADIUS = 1.1, 3
COARSER_WEIGHT = 0.02
"""The weight of each blur beside the one half as wide, so that it only fills that one's gaps."""
DIFFERENCE_SCALE = 16
"""Grey levels to one unit of a sample's difference from its neighbours."""


class Fill(nn.Module):
    """Gaussians at `levels` scales, each twice the last. Beyond their reach it gives grey."""

    kernel: Tensor
    grey: Tensor

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.levels = levels
        line = (-0.5 * (torch.arange(-RADIUS, RADIUS + 1) / SIGMA) ** 2).softmax(0)
        self.register_buffer("kernel", line.repeat(4, 1, 1, 1), persistent=False)
        grey = 1e-5 * torch.tensor([128.0, 128, 128, 1])
        self.register_buffer("grey", grey, persistent=False)

    def forward(self, sums: Tensor) -> Tensor:
        """The local mean colours, from planes of red, green, blue and weight."""
        with torch.autocast(sums.device.type, enabled=False):
            colours, weights = self._blurred(sums, self.levels - 1).tensor_split([3], 1)
        means: Tensor = colours / weights
        return means

    def _blurred(self, sums: Tensor, coarser: int) -> Tensor:
        across = F.conv2d(sums, self.kernel, padding=(0, RADIUS), groups=4)
        bias = None if coarser else self.grey
        near = F.conv2d(across, self.kernel.mT, bias, padding=(RADIUS, 0), groups=4)
        if not coarser:
            return near
        far = COARSER_WEIGHT * self._blurred(F.avg_pool2d(sums, 2), coarser - 1)
        return near + F.interpolate(far, scale_factor=2.0, mode="bilinear")


class SparseReconstructorNet(ReconstructorNet):
    role = SPARSE_RECONSTRUCTOR
    purpose = "The saccadic presets' reconstructor: from sparse samples, the picture."

    def __init__(self, near: int = 64, mid: int = 96, far: int = 128) -> None:
        super().__init__(near, mid, far)
        self.fill, self.stem = Fill(levels=4), Stem(near, depth_patch=PATCH)

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        filled, guide = self.filled(canvas, depth)
        change = F.pixel_shuffle(self.change(filled, guide).float(), PATCH)
        return filled + CHANGE_SCALE * change * (1 - depth.float())

    def filled(self, canvas: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        """The filled canvas; and the samples' differences from their local means, and places."""
        canvas, read = canvas.float(), depth.float()
        means = self.fill(torch.cat((canvas, read), 1))
        differences = canvas - means * read
        return means + differences, torch.cat((differences / DIFFERENCE_SCALE, read), 1)


class SparsePolicyNet(PolicyNet):
    """It works at bin 2, and gives the log of a worth for every 8×8 pixels."""

    role = SPARSE_POLICY
    purpose = "The saccadic presets' policy: from sparse samples, what a fovea is worth where."
    places: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.fill, self.heads = Fill(levels=3), nn.ModuleList([conv(48, 1, 1)])
        y, x = torch.meshgrid(*[torch.linspace(-1, 1, POLICY_SIDE // 2)] * 2, indexing="ij")
        self.register_buffer("places", torch.stack((y, x * x + y * y))[None], persistent=False)

    def forward(self, canvas: Tensor, depth: Tensor) -> list[Tensor]:
        sums = F.avg_pool2d(torch.cat((canvas.float(), depth.float()), 1), 2)
        means, (colours, read) = self.fill(sums), sums.tensor_split([3], 1)
        differences = colours - means * read
        contrast = differences.abs().sum(1, keepdim=True) / DIFFERENCE_SCALE
        guide = torch.cat((contrast, read, self.places.expand(len(read), -1, -1, -1)), 1)
        return [self.heads[0](self.features(means + differences, guide)).float()]
