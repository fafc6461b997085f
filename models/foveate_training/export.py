"""Writing networks as ONNX files, checked against torch."""

import copy
from pathlib import Path

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate import files
from foveate.errors import ModelError
from foveate.observer.networks import runtime
from foveate.observer.networks.models import FORMAT, FORMAT_KEY, POLICY, RECONSTRUCTOR, ROLE_KEY
from foveate_training.integers import feeds, quantise
from foveate_training.layers import PATCH
from foveate_training.networks import CHANGE_SCALE, Network, PolicyNet, ReconstructorNet, unread
from foveate_training.simulation import Canvases
from foveate_training.tracing import traced

CHECKED = 4
TOLERANCES = {POLICY: (0.01, 0.25), RECONSTRUCTOR: (0.51, 2.0)}
"""The largest error in floats, and the mean error in 8 bits. Eight-bit arithmetic moves a worth by
about 0.05, where worths spread by 0.9, and a picture by about one grey level."""


class _Picture(nn.Module):
    """The reconstructor, ending in 1×H×W×3 bytes.

    Shuffling floats is slow in ONNX Runtime, so the sum is made patch by patch, with the channels
    in the picture's own order, and only whole rows of bytes are moved at the end.
    """

    def __init__(self, network: ReconstructorNet) -> None:
        super().__init__()
        self.network = network
        order = torch.arange(3 * PATCH**2).view(3, -1).T.flatten()
        for parameter in network.out.parameters():
            parameter.data = parameter.data[order] * CHANGE_SCALE
        patches = torch.eye(len(order)).view(-1, 3, PATCH, PATCH)[order]
        self.patches = nn.Parameter(patches)
        self.squares = nn.Parameter(F.max_pool2d(patches.sum(1, keepdim=True), 2))
        self.rounding = nn.Parameter(torch.full((len(order),), 0.5))

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        change = self.network.change(canvas, depth) * F.conv2d(
            unread(depth), self.squares, stride=2
        )
        levels = F.conv2d(canvas, self.patches, self.rounding, PATCH) + change
        patches = levels.permute(0, 2, 3, 1).clamp(0, 255).to(torch.uint8)
        _, rows, columns, _ = patches.shape
        lines = patches.reshape(rows, columns, PATCH, 3 * PATCH).transpose(1, 2)
        return lines.reshape(1, rows * PATCH, columns * PATCH, 3)


def export(network: Network, folder: Path, examples: Canvases) -> Path:
    """Write ROLE.onnx, with the weights rounded as they are stored for fine-tuning.

    `examples` are canvases such as the network is shown. They set its 8-bit ranges.
    """
    rounded = type(network)().eval()
    rounded.load_state_dict({name: value.half() for name, value in network.state_dict().items()})
    blank = torch.zeros(1, 3, 64 // network.bin, 96 // network.bin)
    inputs = blank, torch.zeros(1, 4, 32, 48, dtype=torch.uint8)
    if isinstance(rounded, PolicyNet):
        model = _trace(rounded, inputs, ["worth8", "worth4", "worth2"])
    else:
        model = _trace(_Picture(copy.deepcopy(rounded)).eval(), inputs, ["picture"])
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT, ROLE_KEY: network.role})
    with files.replacing(path := folder / f"{network.role}.onnx") as draft:
        onnx.save(model, draft)
        check(rounded, draft, examples)
        quantise(draft, examples)
        check(rounded, draft, examples)
    return path


def _trace(graph: nn.Module, inputs: tuple[Tensor, Tensor], outputs: list[str]) -> onnx.ModelProto:
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    steps = (32 * each.shape[2] // (2 * inputs[1].shape[2]) for each in inputs)
    shapes = tuple({2: step * rows, 3: step * columns} for step in steps)
    return traced(graph, dict(zip(("canvas", "depth"), inputs, strict=True)), outputs, shapes)


@torch.no_grad()
def check(network: Network, path: Path, examples: Canvases) -> None:
    """Compare the file with the network as it was trained, on the first few examples."""
    means, depth = (each[:CHECKED].cpu() for each in examples)
    if isinstance(network, PolicyNet):
        expected = network(means, depth)
    else:
        expected = [network(means, depth).clamp(0, 255).permute(0, 2, 3, 1)]
    runs = (runtime.session(path).run(None, feed) for feed in feeds(Canvases(means, depth)))
    found = map(np.concatenate, zip(*runs, strict=True))
    errors = [np.abs(a - b.numpy()) for a, b in zip(found, expected, strict=True)]
    quantised = any(node.op_type == "QuantizeLinear" for node in onnx.load(path).graph.node)
    error = np.max([each.mean() if quantised else each.max() for each in errors])
    tolerance = TOLERANCES[network.role][quantised]
    if not error <= tolerance:
        raise ModelError(
            f"the exported network differs from torch by {error:.3g}, past {tolerance}"
        )
