"""The actor and the critic: ResNet-18s on the ConvLSTM's state, shrunk to 28×28."""

from typing import cast

import torch
from timm.models.resnet import BasicBlock
from torch import Tensor, nn

from foveate.observer.networks.models import ACTOR
from foveate.observer.saccadic.mosaic import MAP_SIDE
from foveate.observer.saccadic.unet import area_means
from foveate_training.weights import Network

PLACES = MAP_SIDE // 4
PRIOR_GAIN = 10.0
"""Scales the bias of each place, so that it is learnt in the first few updates."""


class _Shortcut(nn.Sequential):
    """A ResNet's strided 1×1 convolution, as a slice and then a convolution with no stride.

    On a CPU, the backward pass of torch 2.16's strided one corrupts memory if its input is
    channels-last and has only a few channels.
    """

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))
        self.stride = stride

    def forward(self, features: Tensor) -> Tensor:
        return cast(Tensor, super().forward(features[:, :, :: self.stride, :: self.stride]))  # type: ignore[no-untyped-call]


def resnet18(inputs: int, width: int) -> nn.Sequential:
    """One number for each of 7×7 places. A `width` of 64 is the usual ResNet-18's.

    The usual strides would leave a single place, and each cell would be learnt on its own.
    """
    layers: list[nn.Module] = [
        nn.Conv2d(inputs, width, 7, 2, 3, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(),
    ]
    before = width
    for stage, stride in enumerate((1, 2, 1, 1)):
        after = width * 2**stage
        shortcut = _Shortcut(before, after, stride) if stage else None
        blocks = BasicBlock(before, after, stride, shortcut), BasicBlock(after, after)
        for block in blocks:
            nn.init.constant_(block.bn2.weight, 0.2)  # shallow at first, and so quick to learn
        layers += blocks
        before = after
    head = nn.Conv2d(before, 1, 1, bias=False)
    nn.init.zeros_(head.weight)
    return nn.Sequential(*layers, head)


class Actor(Network):
    """From the state and the visited cells, N×cells logits. Its weights fit any grid."""

    role = ACTOR
    spread: Tensor
    gather: Tensor

    def __init__(self, grid: int, width: int) -> None:
        super().__init__(grid=grid, width=width)
        self.grid, self.width = grid, width
        self.purpose = (
            f"An actor for a {grid}×{grid} grid: a ResNet-18 of width {width}. "
            "It fits only the ConvLSTM that it was trained with."
        )
        self.body = resnet18(4, width)
        self.prior = nn.Parameter(torch.zeros(PLACES**2))
        self.register_buffer("spread", _area_means(grid, MAP_SIDE), persistent=False)
        self.register_buffer("gather", _area_means(PLACES, grid), persistent=False)

    def on_grid(self, grid: int) -> Actor:
        (actor := Actor(grid, self.width)).load_state_dict(self.state_dict())
        actor.runs = self.runs
        return actor

    def planes(self, state: Tensor, visited: Tensor) -> Tensor:
        """The state, with the visited cells as a fourth plane."""
        plane = (visited @ self.spread).view(-1, 1, MAP_SIDE, MAP_SIDE)
        return torch.cat((state, plane.to(state.dtype)), 1)

    def forward(self, state: Tensor, visited: Tensor) -> Tensor:
        places = self.body(self.planes(state, visited)).flatten(1).float()
        with torch.autocast(state.device.type, enabled=False):
            logits: Tensor = (places + PRIOR_GAIN * self.prior) @ self.gather
        return logits


class Critic(nn.Module):
    """From the actor's planes and some facts about each episode, one number."""

    def __init__(self, facts: int, width: int) -> None:
        super().__init__()
        self.body = resnet18(4 + facts, width)

    def forward(self, planes: Tensor, facts: Tensor) -> Tensor:
        constants = facts[:, :, None, None].expand(-1, -1, MAP_SIDE, MAP_SIDE)
        places: Tensor = self.body(torch.cat((planes, constants), 1))
        return places.float().mean((1, 2, 3))


def _area_means(before: int, after: int) -> Tensor:
    """The matrix that takes a flat square map of one side to its area means at another."""
    line = torch.tensor(area_means(before, after))
    return torch.kron(line, line)
