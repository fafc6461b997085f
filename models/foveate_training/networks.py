"""The two networks. Both work far below the scene's resolution, and shuffle up at the end."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import BLOCKS, CELL
from foveate.observer.networks.models import POLICY, RECONSTRUCTOR
from foveate.observer.superpixel.canvas import DIAGONAL
from foveate_training.layers import PATCH, Residual, Stem, conv, doubled, layer

CHANGE_SCALE = 32
"""Grey levels to one unit of the reconstructor's output."""


class PolicyNet(nn.Module):
    """A U-Net with one position a cell, and one head for each block size."""

    role, bin = POLICY, 2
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

    def forward(self, canvas: Tensor, depth: Tensor) -> list[Tensor]:
        near = self.near(self.stem(canvas, depth).relu())
        mid = self.mid(near)
        far = self.far(mid)
        far = self.to_mid(far + self.whole(far.mean((2, 3), keepdim=True)))
        features = self.mix(near + doubled(self.to_near(mid + doubled(far))))
        return [
            F.pixel_shuffle(head(features).float() + worth, CELL // block)
            for head, worth, block in zip(self.heads, self.LEVEL_WORTH, BLOCKS, strict=True)
        ]


class ReconstructorNet(nn.Module):
    """A U-Net at a quarter, an eighth and a sixteenth of the scene's side."""

    role, bin = RECONSTRUCTOR, 1
    purpose = "The reconstructor: from the canvas, the picture that a classifier is given."

    def __init__(self, near: int = 64, mid: int = 96, far: int = 128) -> None:
        super().__init__()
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


Network = PolicyNet | ReconstructorNet


def unread(depth: Tensor) -> Tensor:
    """1 at bin 2, but 0 where every pixel is known: those are left as they were read."""
    return (depth[:, DIAGONAL, None] < len(BLOCKS)).to(torch.float32)
