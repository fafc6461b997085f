"""The policy and the reconstructor. Both work far below the scene's resolution.

Their layers are those that ONNX Runtime fuses well in its blocked layout.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import BLOCKS, CELL
from foveate.observer.networks.models import POLICY, RECONSTRUCTOR
from foveate.observer.superpixel.canvas import DIAGONAL
from foveate_training.weights import Network

PATCH = 4
DETAIL_GAIN = 4.0
CHANGE_SCALE = 32
"""Grey levels to one unit of the reconstructor's output."""


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2)


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    weights = conv(inputs, outputs, size, stride)
    nn.init.kaiming_normal_(weights.weight, nonlinearity="relu")
    return nn.Sequential(weights, nn.ReLU())


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = nn.Sequential(layer(channels, channels), conv(channels, channels))

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.inner(features)
        return features + change


class Stem(nn.Module):
    """Turns each 4×4 patch of the canvas, and the depth under it, into one vector of features."""

    def __init__(self, channels: int, depth_patch: int) -> None:
        super().__init__()
        self.canvas = nn.Conv2d(3, channels, PATCH, PATCH)
        self.depth = nn.Conv2d(4, channels, depth_patch, depth_patch, bias=False)
        nn.init.normal_(self.depth.weight, std=0.05 / depth_patch)

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        # Detail is faint beside a patch's mean, so the weights are scaled to favour it. The
        # scaling, and that from grey levels, is on the weights, where export folds it away.
        mean = self.canvas.weight.mean((2, 3), keepdim=True)
        weight = mean + DETAIL_GAIN * (self.canvas.weight - mean)
        assert self.canvas.bias is not None
        with torch.autocast(canvas.device.type, enabled=False):
            colour = F.conv2d(
                canvas, weight / 64, self.canvas.bias - 2 * weight.sum((1, 2, 3)), PATCH
            )
        features: Tensor = colour + self.depth(depth.float())
        return features


class PolicyNet(Network):
    """A U-Net with one position a cell, and one head for each block size."""

    role, bin, half_from = POLICY, 2, 0
    purpose = "The saccade policy: from the canvas so far, what each unread detail is worth."

    LEVEL_WORTH = (0.0, -1.6, -3.4)
    """Added to the heads, which learn a worth relative to the rest of their block size. A fine
    detail moves fewer pixels than a coarse one. These were chosen on held-back photographs."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Stem(48, depth_patch=4)
        self.near = layer(48, 32)
        self.mid = nn.Sequential(layer(32, 48, stride=2), layer(48, 48))
        self.far = nn.Sequential(layer(48, 64, stride=2), Residual(64))
        self.whole = conv(64, 64, 1)
        self.to_mid = nn.Sequential(layer(64, 64), conv(64, 48, 1))
        self.to_near = nn.Sequential(layer(48, 48), conv(48, 32, 1))
        self.mix = layer(32, 48)
        self.heads = nn.ModuleList(conv(48, 3 * (CELL // block) ** 2, 1) for block in BLOCKS)

    def features(self, canvas: Tensor, depth: Tensor) -> Tensor:
        near = self.near(self.stem(canvas, depth).relu())
        mid = self.mid(near)
        far = self.far(mid)
        far = self.to_mid(far + self.whole(far.mean((2, 3), keepdim=True)))
        features: Tensor = self.mix(near + doubled(self.to_near(mid + doubled(far))))
        return features

    def forward(self, canvas: Tensor, depth: Tensor) -> list[Tensor]:
        features = self.features(canvas, depth)
        return [
            F.pixel_shuffle(head(features).float() + worth, CELL // block)
            for head, worth, block in zip(self.heads, self.LEVEL_WORTH, BLOCKS, strict=True)
        ]


class ReconstructorNet(Network):
    """A U-Net at a quarter, an eighth and a sixteenth of the scene's side."""

    role, bin, half_from = RECONSTRUCTOR, 1, 0
    purpose = "The reconstructor: from the canvas, the picture that a classifier is given."

    def __init__(self, near: int = 64, mid: int = 96, far: int = 128) -> None:
        super().__init__(near=near, mid=mid, far=far)
        self.stem = Stem(near, depth_patch=2)
        self.near = Residual(near)
        self.mid = nn.Sequential(conv(near, mid, 2, 2), Residual(mid))
        self.far = nn.Sequential(
            conv(mid, far, 2, 2), Residual(far), Residual(far), Residual(far), conv(far, mid, 1)
        )
        self.rise = nn.Sequential(Residual(mid), Residual(mid), conv(mid, near, 1))
        self.mix = Residual(near)
        self.out = conv(near, 3 * PATCH**2)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        change = F.pixel_shuffle(self.change(canvas, depth).float(), PATCH)
        return canvas + CHANGE_SCALE * change * doubled(unread(depth))

    def change(self, canvas: Tensor, depth: Tensor) -> Tensor:
        """What to add to the canvas, one patch of pixels to a position."""
        near = self.near(self.stem(canvas, depth))
        mid = self.mid(near)
        near = near + doubled(self.rise(mid + doubled(self.far(mid))))
        change: Tensor = self.out(self.mix(near))
        return change


def unread(depth: Tensor) -> Tensor:
    """A mask at bin 2. It is 0 where every pixel has been read, so that those stay unchanged."""
    return (depth[:, DIAGONAL, None] < len(BLOCKS)).to(torch.float32)
