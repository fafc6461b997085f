"""The two networks. Both work far below the scene's resolution, and shuffle pixels up at the end."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.patterns import BLOCKS, CELL
from foveate.observer.canvas import DIAGONAL
from foveate_training.layers import PATCH, Residual, Stem, conv, doubled, layer

CHANGE_SCALE = 32
"""Grey levels to one unit of the reconstructor's output."""

INTEREST_WEIGHTS = (1.0, 0.5)
LEVEL_WORTH = (0.0, -0.7, -1.4)


class PolicyNet(nn.Module):
    """From the canvas at bin 2: how much each cell matters, and how large each detail is likely to be."""

    bin = 2

    def __init__(self, interests: int = 4) -> None:
        super().__init__()
        self.stem = Stem(48, depth_patch=4)
        self.near = layer(48, 32)
        self.mid = nn.Sequential(layer(32, 48, stride=2), layer(48, 48))
        self.far = nn.Sequential(layer(48, 64, stride=2), Residual(64))
        self.whole = conv(64, 64, 1)
        self.to_mid = nn.Sequential(layer(64, 64), conv(64, 48, 1))
        self.to_near = nn.Sequential(layer(48, 48), conv(48, 32, 1))
        self.mix = layer(32, 48)
        self.interest = conv(48, interests, 1)
        self.sizes = nn.ModuleList(conv(48, 3 * (CELL // block) ** 2, 1) for block in BLOCKS)

    def forward(self, canvas: Tensor, depth: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = self.features(canvas, depth)
        pairs = zip(self.sizes, BLOCKS, strict=True)
        sizes = [F.pixel_shuffle(head(features).float(), CELL // block) for head, block in pairs]
        return self.interest(features).float(), sizes

    def worth(self, canvas: Tensor, depth: Tensor) -> list[Tensor]:
        """log size + weighted log interest. The heads are linear, so their weights are summed."""
        features = self.features(canvas, depth)
        mix = torch.zeros(len(BLOCKS), self.interest.out_channels, device=features.device)
        mix[:, 0] = INTEREST_WEIGHTS[0]
        mix[:, 1:] = INTEREST_WEIGHTS[1] * torch.eye(3)
        worth = []
        for head, block, level, m in zip(self.sizes, BLOCKS, LEVEL_WORTH, mix, strict=True):
            weight = head.weight + (m[:, None, None, None] * self.interest.weight).sum(0)
            bias = head.bias + (m * self.interest.bias).sum() + level
            planes = F.conv2d(features, weight, bias)
            worth.append(planes if block == CELL else F.pixel_shuffle(planes, CELL // block))
        return worth

    def features(self, canvas: Tensor, depth: Tensor) -> Tensor:
        near = self.near(self.stem(canvas, depth).relu())
        mid = self.mid(near)
        far = self.far(mid)
        far = self.to_mid(far + self.whole(far.mean((2, 3), keepdim=True)))
        features: Tensor = self.mix(near + doubled(self.to_near(mid + doubled(far))))
        return features


class ReconstructorNet(nn.Module):
    """From the canvas at bin 1, the picture: a U-Net at a quarter, an eighth and a sixteenth."""

    bin = 1

    def __init__(self, near: int = 48, mid: int = 64, far: int = 96) -> None:
        super().__init__()
        self.stem = Stem(near, depth_patch=2)
        self.near = layer(near, near)
        self.mid = nn.Sequential(conv(near, mid, 2, 2), Residual(mid))
        self.far = nn.Sequential(
            conv(mid, far, 2, 2), Residual(far), Residual(far), conv(far, mid, 1)
        )
        self.rise = nn.Sequential(Residual(mid), conv(mid, near, 1))
        self.mix = layer(near, near)
        self.out = conv(near, 3 * PATCH**2)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        change = F.pixel_shuffle(self.change(canvas, depth).float(), PATCH)
        return canvas + CHANGE_SCALE * change * doubled(unread(depth))

    def change(self, canvas: Tensor, depth: Tensor) -> Tensor:
        """What to add to the canvas, one patch of pixels to a position."""
        stem = self.stem(canvas, depth)
        near = stem + self.near(stem)
        mid = self.mid(near)
        near = near + doubled(self.rise(mid + doubled(self.far(mid))))
        change: Tensor = self.out(near + self.mix(near))
        return change


def unread(depth: Tensor) -> Tensor:
    """1 at bin 2, but 0 where every pixel is known: those are left as they were read."""
    return (depth[:, DIAGONAL, None] < len(BLOCKS)).to(torch.float32)
