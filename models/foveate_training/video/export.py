"""Exporting the video network as one step: memory and a glimpse in, memory and a picture out."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from foveate.camera.superpixels import CELL
from foveate.observer.video.fusion import MEMORY, STEPS
from foveate_training.export import compare, writing_model
from foveate_training.video.network import CELL_CHANNELS, Memory, Reading, VideoNet
from foveate_training.video.sensor import Binning

OUTPUTS = ("picture", "worth", *(f"next_{name}" for name in MEMORY))
TOLERANCES = (1, 1, 1e-3, 1e-3, 1e-2)
"""For each output's mean error. Where two flows fit alike, rounding may choose the other."""


class Step(nn.Module):
    def __init__(self, network: VideoNet) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        samples: Tensor,
        depths: Tensor,
        last: Tensor,
        background: Tensor,
        cells: Tensor,
        settings: Tensor,
    ) -> tuple[Tensor, ...]:
        network, (depth, pending) = self.network, torch.split(depths, 2, 1)
        noise, grey, ahead = torch.split(settings, [2, 1, 1], 1)
        reading = Reading(samples, depth, noise, grey)
        memory = Memory(last, background, *torch.split(cells, [*CELL_CHANNELS], 1))
        memory, outlook = network.remember(memory, network.carry(memory, reading), reading)
        worth = network.worth(
            network.forecast(outlook, ahead * memory.flow), memory, noise, pending
        )
        picture = (memory.picture * STEPS + 0.5).permute(0, 2, 3, 1).to(torch.int32)
        return picture, worth, memory.picture, memory.background, torch.cat(memory[2:], 1)


@torch.no_grad()
def export(network: VideoNet, path: Path, scene: Tensor) -> None:
    """Write the ONNX file, and check it at another size. `scene` is 1×3×H×W, from 0 to 1."""
    step, inputs = Step(copy.deepcopy(network).cpu().eval()), _pan(scene)
    with writing_model(_traced(step, _pan(scene[..., :64, :96])), network, path) as draft:
        feed = {name: value.numpy() for name, value in inputs.items()}
        compare(draft, [feed], step(**inputs), TOLERANCES, np.mean)


def _pan(scene: Tensor) -> dict[str, Tensor]:
    """The inputs of a step in which the scene has moved by three pixels."""
    rows, columns = (side // CELL for side in scene.shape[2:])
    depths = torch.randint(3, (1, 4, rows, columns)).float()
    return {
        "samples": Binning()(scene.roll(3, 3).square(), depths[:, :2]).clamp(0, 1).sqrt(),
        "depths": depths,
        "last": scene.contiguous(),
        "background": scene.flip(2).contiguous(),
        "cells": torch.zeros(1, sum(CELL_CHANNELS), rows, columns),
        "settings": torch.tensor([0.0, 0, 0, 1]).view(1, -1, 1, 1),
    }


def _traced(step: Step, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    """Tracing takes seconds. `to_onnx` reasons about each of 2,000 shapes, and is far slower."""
    file, names = io.BytesIO(), list(inputs)
    with warnings.catch_warnings(action="ignore"):  # that tracing is the older way
        torch.onnx.export(
            step,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=names,
            output_names=list(OUTPUTS),
            dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in names[:-1]},
            opset_version=18,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
