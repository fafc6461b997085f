"""Writing networks as ONNX files, checked against torch."""

import copy
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate import files
from foveate.errors import ModelError
from foveate.observer import runtime
from foveate.observer.models import FORMAT, FORMAT_KEY, ROLE_KEY
from foveate_training.layers import PATCH
from foveate_training.networks import CHANGE_SCALE, Network, PolicyNet, ReconstructorNet, unread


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


def export(network: Network, folder: Path) -> Path:
    """Write ROLE.onnx, with the weights rounded as they are stored for fine-tuning."""
    rounded = type(network)().eval()
    rounded.load_state_dict({name: value.half() for name, value in network.state_dict().items()})
    if isinstance(rounded, PolicyNet):
        model = _trace(rounded, _inputs(rounded, 64, 96), ["worth8", "worth4", "worth2"])
    else:
        model = _trace(
            _Picture(copy.deepcopy(rounded)).eval(), _inputs(rounded, 64, 96), ["picture"]
        )
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT, ROLE_KEY: network.role})
    with files.replacing(path := folder / f"{network.role}.onnx") as draft:
        onnx.save(model, draft)
        check(rounded, draft)
    return path


def _inputs(network: Network, height: int, width: int) -> tuple[Tensor, Tensor]:
    """A smooth random canvas, and a random depth."""
    random = torch.Generator().manual_seed(0)
    size = height // network.bin, width // network.bin
    canvas = F.interpolate(255 * torch.rand(1, 3, 8, 8, generator=random), size, mode="bilinear")
    return canvas, torch.randint(
        4, (1, 4, height // 2, width // 2), generator=random, dtype=torch.uint8
    )


def _trace(graph: nn.Module, inputs: tuple[Tensor, Tensor], outputs: list[str]) -> onnx.ModelProto:
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    steps = (32 * each.shape[2] // (2 * inputs[1].shape[2]) for each in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's notes on its own internals
        program = torch.onnx.export(
            graph,
            inputs,
            input_names=["canvas", "depth"],
            output_names=outputs,
            dynamic_shapes=tuple({2: step * rows, 3: step * columns} for step in steps),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    body = model.graph
    for part in (body, *body.node, *body.input, *body.output, *body.value_info, *body.initializer):
        part.ClearField("metadata_props")  # stack traces, which hold this machine's paths
    return model


def check(network: Network, path: Path) -> None:
    """Compare the file with the network as it was trained, on a shape that was not traced."""
    canvas, depth = _inputs(network, 160, 128)
    with torch.no_grad():
        if isinstance(network, PolicyNet):
            expected, tolerance = network(canvas, depth), 0.01
        else:
            expected, tolerance = [network(canvas, depth).clamp(0, 255).permute(0, 2, 3, 1)], 0.51
    found = runtime.session(path).run(None, {"canvas": canvas.numpy(), "depth": depth.numpy()})
    error = np.max([np.abs(a - b.numpy()).max() for a, b in zip(found, expected, strict=True)])
    if not error <= tolerance:
        raise ModelError(
            f"the exported network differs from torch by {error:.3g}, past {tolerance}"
        )
