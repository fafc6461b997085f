"""The reconstructor of Liu et al. (2024): three ConvLSTM layers, and one convolution.

i, f, o, g = conv([input, h]);   c ← σ(f)·c + σ(i)·tanh(g);   h ← σ(o)·tanh(c)
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.observer.networks.models import CONVLSTM
from foveate_training.weights import Network

ALIGNMENT = {"cpu": 1, "cuda": 8}
"""A GPU's fast convolutions need channels in eights. Padding them with zeros changes no value."""

OPPONENTS = ((2 / 3, 2 / 3, 2 / 3), (3.0, -3.0, 0.0), (-1.5, -1.5, 3.0))
"""Brightness and two colour differences, which are far less correlated than red, green and blue."""
LIFT = 1.0
"""Added to a sample's brightness, so that a black sample differs from a pixel that was not read."""

State = list[Tensor]
"""Each layer's h and then its c. The last h is what the actor sees."""


class ConvLSTM(Network):
    role = CONVLSTM
    opponents: Tensor
    lift: Tensor

    def __init__(self, widths: Sequence[int] = (8, 16)) -> None:
        super().__init__(widths=widths)
        self.widths = widths
        channels = "→".join(map(str, (3, *widths, 3)))
        self.purpose = f"The saccadic presets' reconstructor: a ConvLSTM of {channels} channels."
        layers = [_gates(inputs, hidden) for inputs, hidden in pairwise((3, *widths, 3))]
        _hold_samples(layers[0])
        _spread_samples(layers[1], gain=0.8)
        _spread_samples(layers[2], gain=0.35)
        self.layers = nn.ModuleList(layers)
        self.out = nn.Conv2d(3, 3, 3, padding=1)
        opponents = torch.tensor(OPPONENTS)
        self.register_buffer("opponents", opponents / 255, persistent=False)
        self.register_buffer("lift", torch.tensor([LIFT, 0, 0]).view(3, 1, 1), persistent=False)
        with torch.no_grad():  # the last layer starts out as the picture, in the input's colours
            self.out.weight.zero_()[:, :, 1, 1] = 2 * opponents.inverse()
            self.out.get_parameter("bias").zero_()

    def in_opponents(self, levels: Tensor) -> Tensor:
        return (levels[:, None] * self.opponents[:, :, None, None]).sum(2)

    def encoded(self, scenes: Tensor) -> Tensor:
        """Grey levels as the network's three input channels, before they are masked."""
        return self.in_opponents(scenes) + self.lift

    def blank(self, like: Tensor) -> State:
        """The state before the first glimpse: h in the inputs' type, and c in float32."""
        count, _, height, width = like.shape
        return [
            like.new_zeros(count, height, width, hidden, dtype=dtype).permute(0, 3, 1, 2)
            for hidden in (*self.widths, 3)
            for dtype in (like.dtype, torch.float32)
        ]

    def forward(self, encoded: Tensor, read: Tensor, state: State) -> tuple[Tensor, State]:
        """The picture in grey levels and the next state, after a glimpse of the `read` pixels."""
        h, following = encoded * read, []
        for layer, before, c in zip(self.layers, state[::2], state[1::2], strict=True):
            i, f, o, g = _aligned(layer, torch.cat((h, before), 1)).float().chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = (o.sigmoid() * c.tanh()).to(encoded.dtype)
            following += [h, c]
        return 255 * (_aligned(self.out, h).float() + 0.5), following


def _gates(inputs: int, hidden: int) -> nn.Conv2d:
    gates = nn.Conv2d(inputs + hidden, 4 * hidden, 3, padding=1)
    with torch.no_grad():
        nn.init.normal_(gates.weight, std=gates.weight[0].numel() ** -0.5)
        bias = gates.get_parameter("bias").zero_().view(4, hidden)
        bias[1:3] = 1  # remember, and show
    return gates


@torch.no_grad()
def _hold_samples(gates: nn.Conv2d) -> None:
    """Start four channels as a memory of each pixel's last sample: its colours, and that it exists.

    From random weights alone, such sharp gates take thousands of steps to appear.
    """
    weight, bias = _first_channels(gates)
    i, f, _, g = weight[..., 1, 1]
    i[:, 0], f[:, 0], g[:3, :3] = 6, -6, torch.eye(3)
    bias[0], bias[1], bias[2], bias[3] = -4, 4, 3, torch.tensor([-1 - LIFT, 0, 0, 1])


@torch.no_grad()
def _spread_samples(gates: nn.Conv2d, gain: float) -> None:
    """Start those channels as a blur of the layer before, turned down where samples are many.

    SSIM hardly penalises grey, so without this path colour is the last thing to be learnt.
    """
    gates.weight.mul_(0.4)
    (i, _, _, g), bias = _first_channels(gates)
    blur = torch.outer(line := torch.tensor([0.7, 1, 0.7]), line)
    i[:, 3] = -0.5 * blur
    for channel, kernels in enumerate(g):
        kernels[channel] = gain * blur
    bias[0], bias[1], bias[2] = 2, -1.5, 3


def _first_channels(gates: nn.Conv2d) -> tuple[Tensor, Tensor]:
    """Each gate's weights, scaled down, and its biases, for up to four channels."""
    weight = gates.weight.view(4, -1, *gates.weight.shape[1:])[:, :4].mul_(0.1)
    return weight, gates.get_parameter("bias").view(4, -1)[:, :4]


def _aligned(layer: nn.Module, features: Tensor) -> Tensor:
    assert isinstance(layer, nn.Conv2d)
    assert layer.bias is not None
    weight, bias = layer.weight, layer.bias
    outputs, inputs = (-channels % ALIGNMENT[features.device.type] for channels in weight.shape[:2])
    if inputs:
        features = F.pad(features, (0, 0, 0, 0, 0, inputs))
    padded = F.pad(weight, (0, 0, 0, 0, 0, inputs, 0, outputs))
    return F.conv2d(features, padded, F.pad(bias, (0, outputs)), padding=1)[:, : len(weight)]
