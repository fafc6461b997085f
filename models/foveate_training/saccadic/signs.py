"""A small classifier for traffic signs, as no published one fits their 112×112 pictures."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate_training.hardware import fast
from foveate_training.optimiser import Optimiser
from foveate_training.saccadic.views import LabelledViews

SIDE = 112
WIDTH, DEPTH = 24, 2
WORKING_SIDE = 56


class SignNet(nn.Module):
    """Logits for N×3×112×112 grey levels. Each picture is standardised, since many are dark."""

    def __init__(self, classes: int, width: int = WIDTH, depth: int = DEPTH) -> None:
        super().__init__()
        self.classes, self.width, self.depth = classes, width, depth
        layers = [_layer(3, width, 5, 2)]
        for before in (width, 2 * width):
            layers.append(_layer(before, 2 * before, 3, 2))
            layers += [_layer(2 * before, 2 * before, 3, 1) for _ in range(depth - 1)]
        self.body = nn.Sequential(*layers, _layer(4 * width, 8 * width, 3, 2))
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(8 * width, classes))

    def forward(self, pictures: Tensor) -> Tensor:
        small = F.avg_pool2d(pictures, SIDE // WORKING_SIDE)
        middle = small[:, :, 14:-14, 14:-14]  # the sign itself, not the sky behind it
        mean = middle.mean((1, 2, 3), keepdim=True)
        spread = (middle - mean).square().mean((1, 2, 3), keepdim=True).sqrt()
        features = self.body(((small - mean) / (spread + 2)).clamp(-4, 4))
        logits: Tensor = self.head(features.mean((2, 3)))
        return logits


class SignLesson:
    def __init__(self, network: SignNet, views: LabelledViews) -> None:
        self.network, self._views = network, views
        self.optimiser = Optimiser(network, decay=0.1)

    def loss(self) -> Tensor:
        views, labels = self._views.draw()
        with fast():
            logits = self.network(views)
        wanted = labels[:, None] == torch.arange(self.network.classes, device=labels.device)
        return F.cross_entropy(logits.float(), wanted.float(), label_smoothing=0.05)


def _layer(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )
