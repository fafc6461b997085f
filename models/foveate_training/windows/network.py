"""The window policy: a small detector that works on the overview, and its loss."""

from dataclasses import asdict
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.observer.networks.models import WINDOW_POLICY
from foveate.observer.windows.finders import Needs
from foveate_training.devices import autocast
from foveate_training.optimiser import Optimiser
from foveate_training.weights import Network
from foveate_training.windows.examples import Examples

BATCH = 24
BOX_WEIGHT = 0.3


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    weights = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(weights, nn.BatchNorm2d(outputs), nn.ReLU())


class WindowNet(Network):
    """For each 2×2 samples: the chance of a target, the offset to its centre, and its log sides."""

    role = WINDOW_POLICY
    purpose = "The window policy: from the overview, where the targets are and how large."

    def __init__(self, **needs: Any) -> None:
        super().__init__(**needs)
        self.settings = asdict(Needs(**needs))
        self.near = nn.Sequential(_layer(3, 16), _layer(16, 32, stride=2), _layer(32, 32))
        self.far = nn.Sequential(_layer(32, 32, stride=2), _layer(32, 32), _layer(32, 32, 1, 2))
        self.mix = _layer(32, 32)
        self.head = nn.Conv2d(32, 5, 1)
        self.prior = nn.Parameter(torch.tensor([-4.0, 0, 0, 1, 1]).view(5, 1, 1))

    def forward(self, overview: Tensor) -> Tensor:
        logits, boxes = self.logits(overview).tensor_split([1], 1)
        # The focal loss draws scores towards a half. This undoes that, and leaves true chances.
        return torch.cat(((3 * logits).sigmoid(), boxes), 1)

    def logits(self, overview: Tensor) -> Tensor:
        # Ratios to the light round about, so that shade does not matter.
        light = torch.log(overview + 12)
        around = F.avg_pool2d(light.mean(1, keepdim=True), 9, 1, 4, count_include_pad=False)
        near = self.near(light - around)
        answers: Tensor = self.head(
            self.mix(near + F.interpolate(self.far(near), scale_factor=2.0))
        )
        return answers.float() + self.prior


class WindowObjective:
    """The quality focal loss (Li et al. 2020) on a bump at each target, and L1 on its box."""

    def __init__(self, network: WindowNet, examples: Examples) -> None:
        self.network, self._examples = network, examples
        self.optimiser = Optimiser(network, decay=0.1)

    def loss(self) -> Tensor:
        overviews, maps = map(torch.from_numpy, self._examples.batch(BATCH))
        with autocast(overviews.device):
            answers = self.network.logits(overviews.permute(0, 3, 1, 2))
        counted, heat, boxes = maps[:, 0], maps[:, 1], maps[:, 2:]
        errors = F.binary_cross_entropy_with_logits(answers[:, 0], heat, reduction="none")
        focal = errors * (answers[:, 0].sigmoid() - heat).square() * counted
        self._examples.mistaken((focal * (heat < 0.01)).sum((1, 2)).topk(3).indices.tolist())
        misplaced = (answers[:, 1:] - boxes).abs().sum(1) * heat * (heat > 0.2)
        return (focal.sum() + BOX_WEIGHT * misplaced.sum()) / heat.sum().clamp(min=1)
