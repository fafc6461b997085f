"""Exporting the ConvLSTM, an actor or a sign classifier from its safetensors file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.observer.saccadic.mosaic import MAP_SIDE
from foveate_training.export import compare, to_onnx, write_card, writing_model
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.traffic_signs import SIGN_SIDE, SignNet
from foveate_training.weights import Network, load_weights

STATE = ("h1", "c1", "h2", "c2", "h3", "c3")
TOLERANCE = 0.01
"""A share of the largest output. Half-precision weights move a logit a little."""


class _Step(nn.Module):
    """The ConvLSTM with its scalings folded into its weights, on R, G, B and 1 where it is read.

    A layer's input and its h each get a convolution of their own. Joined, their channels would fit
    none of ONNX Runtime's fast kernels.
    """

    def __init__(self, network: ConvLSTM) -> None:
        super().__init__()
        self.inward, self.recurrent, self.biases = (nn.ParameterList() for _ in range(3))
        encoding = torch.cat((network.opponents, network.lift.view(3, 1)), 1)
        for n, layer in enumerate(network.layers):
            weight, bias = (layer.get_parameter(name).data for name in ("weight", "bias"))
            inward, recurrent = weight.tensor_split([-(len(weight) // 4)], 1)
            inward = inward if n else torch.einsum("oiyx,ij->ojyx", inward, encoding)
            self.inward.append(inward.contiguous())
            self.recurrent.append(recurrent.contiguous())
            self.biases.append(bias)
        self.weight = nn.Parameter(255 * network.out.weight.data)
        self.bias = nn.Parameter(255 * (network.out.get_parameter("bias").data + 0.5))

    def forward(self, h: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        following = []
        for n, (before, c) in enumerate(zip(state[::2], state[1::2], strict=True)):
            gates = F.conv2d(h, self.inward[n], self.biases[n], padding=1)
            i, f, o, g = (gates + F.conv2d(before, self.recurrent[n], padding=1)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            following += [h := o.sigmoid() * c.tanh(), c]
        return F.conv2d(h, self.weight, self.bias, padding=1), *following


class _OnBytes(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.network(pictures.float().permute(0, 3, 1, 2))
        return logits


def export_file(weights: Path) -> Path:
    """Write NAME.onnx and NAME.md beside NAME.safetensors."""
    network = load_weights(weights, ConvLSTM, Actor, SignNet).eval().requires_grad_(False)
    model, inputs, expected = _graph(network)
    feed = {name: each.numpy() for name, each in inputs.items()}
    with writing_model(model, network, path := weights.with_suffix(".onnx")) as draft:
        compare(draft, [feed], expected, [TOLERANCE * float(each.abs().max()) for each in expected])
        note = "Those figures are on training pictures. `foveate saccadic experiment` uses others."
        write_card(network, path, note)
    return path


def _graph(network: Network) -> tuple[onnx.ModelProto, dict[str, Tensor], Sequence[Tensor]]:
    """The model, some inputs, and the network's outputs for them in torch."""
    random = torch.Generator().manual_seed(0)

    def noise(*shape: int) -> Tensor:
        return torch.rand(shape, generator=random)

    if isinstance(network, ConvLSTM):
        scene, read = 255 * noise(1, 3, 24, 40), noise(1, 1, 24, 40) < 0.1
        state = [noise(*part.shape) - 0.5 for part in network.blank(scene)]
        inputs = {"glimpse": torch.cat((scene * read, read), 1)}
        inputs |= dict(zip(STATE, state, strict=True))
        sides = {2: torch.export.Dim("height"), 3: torch.export.Dim("width")}
        outputs = ["picture", *(f"next_{name}" for name in STATE)]
        model = to_onnx(_Step(network), inputs, outputs, (sides, (sides,) * len(STATE)))
        picture, state = network(network.encoded(scene), read, state)
        return model, inputs, [picture, *state]
    if isinstance(network, Actor):
        visited = (noise(1, network.grid**2) < 0.2).float()
        inputs = {"state": noise(1, 3, MAP_SIDE, MAP_SIDE) / 4, "visited": visited}
        return _halved(to_onnx(network, inputs, ["logits"])), inputs, [network(*inputs.values())]
    graph, inputs = (
        _OnBytes(network),
        {"pictures": (255 * noise(2, SIGN_SIDE, SIGN_SIDE, 3)).byte()},
    )
    model = to_onnx(graph, inputs, ["logits"], ({0: torch.export.Dim("batch")},))
    return _halved(model), inputs, [graph(*inputs.values())]


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large weights in half precision. ONNX Runtime widens them once, as it loads."""
    for weight in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size >= Network.half_from:
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
