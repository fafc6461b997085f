"""The parts that both networks are made of. All fuse well in ONNX Runtime's blocked layout."""

import torch.nn.functional as F
from torch import Tensor, autocast, nn

PATCH = 4
DETAIL_GAIN = 4.0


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
        with autocast(canvas.device.type, enabled=False):
            colour = F.conv2d(
                canvas, weight / 64, self.canvas.bias - 2 * weight.sum((1, 2, 3)), PATCH
            )
        features: Tensor = colour + self.depth(depth.float())
        return features
