"""Exporting the policy and the reconstructor, with 8-bit arithmetic, which is up to 3× as fast."""

import copy
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnxruntime import quantization
from torch import Tensor, nn

from foveate_training.export import compare, to_onnx, writing_model
from foveate_training.superpixel.networks import (
    CHANGE_SCALE,
    PATCH,
    PolicyNet,
    ReconstructorNet,
    unread,
)
from foveate_training.superpixel.simulation import Canvases

CHECKED = 4
POLICY_TOLERANCES, PICTURE_TOLERANCES = (0.01, 0.25), (0.51, 2.0)
"""The largest error in floats, and the mean error in 8 bits. Eight-bit arithmetic moves a worth by
about 0.05, where worths spread by 0.9, and a picture by about one grey level."""


class PictureGraph(nn.Module):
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
        return self.picture(canvas, depth, F.conv2d(unread(depth), self.squares, stride=2))

    def picture(self, canvas: Tensor, depth: Tensor, free: Tensor) -> Tensor:
        """`free` is 1 for each value of each patch that the network may change."""
        change = self.network.change(canvas, depth) * free
        levels = F.conv2d(canvas, self.patches, self.rounding, PATCH) + change
        patches = levels.permute(0, 2, 3, 1).clamp(0, 255).to(torch.uint8)
        _, rows, columns, _ = patches.shape
        lines = patches.reshape(rows, columns, PATCH, 3 * PATCH).transpose(1, 2)
        return lines.reshape(1, rows * PATCH, columns * PATCH, 3)


def as_stored[N: PolicyNet | ReconstructorNet](network: N) -> N:
    """A copy on the CPU, with the weights rounded as `save_weights` stores them."""
    rounded = copy.deepcopy(network)
    rounded.cpu().half().float().eval().to(memory_format=torch.contiguous_format)
    return rounded


def export(network: PolicyNet | ReconstructorNet, path: Path, examples: Canvases) -> None:
    """Write the ONNX file. `examples` are typical inputs, which calibrate the 8-bit ranges."""
    rounded = as_stored(network)
    inputs = {
        "canvas": torch.zeros(1, 3, 64 // network.bin, 96 // network.bin),
        "depth": torch.zeros(1, 4, 32, 48, dtype=torch.uint8),
    }
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    shapes = tuple({2: step * rows, 3: step * columns} for step in (32 // network.bin, 16))
    if isinstance(rounded, PolicyNet):
        model = to_onnx(rounded, inputs, ["worth8", "worth4", "worth2"], shapes)
    else:
        model = to_onnx(PictureGraph(copy.deepcopy(rounded)), inputs, ["picture"], shapes)
    write_in_8_bits(model, rounded, path, examples)


def write_in_8_bits(
    model: onnx.ModelProto, network: PolicyNet | ReconstructorNet, path: Path, examples: Canvases
) -> None:
    """Write the network's graph, checked against it before and after it is quantised."""
    with writing_model(model, network, path) as draft:
        check(network, draft, examples, quantised=False)
        _quantise(draft, examples)
        check(network, draft, examples, quantised=True)


@torch.no_grad()
def check(network: nn.Module, path: Path, examples: Canvases, quantised: bool) -> None:
    """Compare the file with the network in torch, on the first `CHECKED` examples."""
    expected = network(*(examples := Canvases(*(each[:CHECKED].cpu() for each in examples))))
    allowed = POLICY_TOLERANCES
    if isinstance(network, ReconstructorNet):
        expected, allowed = [expected.clamp(0, 255).permute(0, 2, 3, 1)], PICTURE_TOLERANCES
    tolerances = [allowed[quantised]] * len(expected)
    summary: Any = np.mean if quantised else np.max
    compare(path, _feeds(examples), expected, tolerances, summary)


def _feeds(examples: Canvases) -> Iterator[dict[str, Any]]:
    for means, depth in zip(*(each.cpu().contiguous().numpy() for each in examples), strict=True):
        yield {"canvas": means[None], "depth": depth[None].astype(np.uint8)}


def _quantise(path: Path, examples: Canvases) -> None:
    """Rewrite the file. Each layer's 8-bit range is the mean of its ranges on the examples.

    The stem and the last sum stay in floats, as they hold grey levels. So do the policy's heads,
    since 8 bits would make many worths equal. Weights take only 7 bits, so that no sum saturates
    on a processor without VNNI.
    """
    nodes = onnx.load(path).graph.node
    body = [n for n, node in enumerate(nodes) if node.op_type == "Conv" and _in_body(node.input[1])]
    last = body[-1] + (nodes[body[-1] + 1].op_type == "Relu")
    logging.disable(logging.WARNING)  # its advice to pre-process goes to the root logger
    try:
        quantization.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=partial(next, _feeds(examples), None)),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in nodes[body[0] : last + 1]],
            extra_options={"CalibMovingAverage": True},
        )
    finally:
        logging.disable(logging.NOTSET)


def _in_body(kernel: str) -> bool:
    parts = kernel.split(".")
    return parts[-1] == "weight" and not {"stem", "heads"} & {*parts}
