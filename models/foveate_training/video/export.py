"""Exporting the video network, for frames of any size."""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from foveate.observer.video.fusion import Inputs
from foveate_training.export import compare, to_onnx, writing_model
from foveate_training.video.network import Outputs, VideoNet


@torch.no_grad()
def export(network: VideoNet, path: Path, example: Sequence[Tensor]) -> None:
    """Write the ONNX file, and check it on the example, which has another size."""
    stored = copy.deepcopy(network).eval()
    inputs = dict(zip(Inputs._fields, example, strict=True))
    corner = {name: each[:, :6, :9].contiguous() for name, each in inputs.items()}
    sides = {1: torch.export.Dim("rows"), 2: torch.export.Dim("columns")}
    outputs = [f"new_{name}" for name in Outputs._fields]
    model = to_onnx(stored, corner, outputs, [(sides,) * len(inputs)])
    with writing_model(model, network, path) as draft:
        expected = stored(*inputs.values())
        scales = (each.abs().max().clamp(min=1) for each in expected)
        feed = {name: each.numpy() for name, each in inputs.items()}
        compare(draft, [feed], expected, [1e-3 * float(scale) for scale in scales])
