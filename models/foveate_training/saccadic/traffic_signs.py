"""A small classifier for traffic signs, as no published one fits their 112×112 pictures."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate_training.dataset import LabelledPhotos
from foveate_training.devices import autocast
from foveate_training.optimiser import Optimiser
from foveate_training.weights import Network

SIGN_SIDE = 112
WORKING_SIDE = 56


class SignNet(Network):
    """Logits for N×3×112×112 grey levels. Each picture is standardised, since many are dark."""

    role = "sign-classifier"

    def __init__(self, classes: int, width: int, depth: int) -> None:
        super().__init__(classes=classes, width=width, depth=depth)
        self.purpose = f"A classifier of {classes} kinds of traffic sign, at 112×112."
        layers = [_layer(3, width, 5, 2)]
        for before in (width, 2 * width):
            layers.append(_layer(before, 2 * before, 3, 2))
            layers += [_layer(2 * before, 2 * before, 3, 1) for _ in range(depth - 1)]
        self.body = nn.Sequential(*layers, _layer(4 * width, 8 * width, 3, 2))
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(8 * width, classes))

    def forward(self, pictures: Tensor) -> Tensor:
        small = F.avg_pool2d(pictures, SIGN_SIDE // WORKING_SIDE)
        middle = small[:, :, 14:-14, 14:-14]  # the sign itself, not the sky behind it
        mean = middle.mean((1, 2, 3), keepdim=True)
        spread = (middle - mean).square().mean((1, 2, 3), keepdim=True).sqrt()
        features = self.body(((small - mean) / (spread + 2)).clamp(-4, 4))
        logits: Tensor = self.head(features.mean((2, 3)))
        return logits


class SignObjective:
    def __init__(self, network: SignNet, data: LabelledPhotos) -> None:
        self.network, self._data = network, data
        self.optimiser = Optimiser(network, decay=0.1)

    def loss(self) -> Tensor:
        views, labels = self._data.draw()
        with autocast(views.device):
            logits = self.network(views)
        wanted = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)
        return F.cross_entropy(logits.float(), wanted.float(), label_smoothing=0.05)


def _layer(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )
