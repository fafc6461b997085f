"""Writing a network as an ONNX file, checking the file against torch, and writing its card."""

import json
import logging
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from foveate import files
from foveate.errors import ModelError
from foveate.observer.networks import runtime
from foveate.observer.networks.models import (
    CLASSES_KEY,
    FORMAT,
    FORMAT_KEY,
    ROLE_KEY,
    SETTINGS_KEY,
    add_to_manifest,
)
from foveate_training.weights import Network, Run


def to_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str], dynamic_shapes: Any = None
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's notes on its own internals
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=dynamic_shapes,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    body = model.graph
    for part in (body, *body.node, *body.input, *body.output, *body.value_info, *body.initializer):
        part.ClearField("metadata_props")  # stack traces, which hold this machine's paths
    return model


@contextmanager
def writing_model(model: onnx.ModelProto, network: Network, path: Path) -> Iterator[Path]:
    """Yield a draft of the file to check. Then it becomes `path`, and joins the manifest."""
    metadata = {FORMAT_KEY: FORMAT, ROLE_KEY: network.role}
    if network.runs and all(run.classes for run in network.runs):
        metadata[CLASSES_KEY] = json.dumps(sorted({n for run in network.runs for n in run.classes}))
    if network.settings:
        metadata[SETTINGS_KEY] = json.dumps(network.settings)
    onnx.helper.set_model_props(model, metadata)
    with files.replacing(path) as draft:
        onnx.save(model, draft)
        yield draft
    add_to_manifest(path, network.role)


def compare(
    path: Path,
    feeds: Iterable[Mapping[str, Any]],
    expected: Sequence[Tensor],
    tolerances: Sequence[float],
    statistic: Callable[[Any], Any] = np.max,
) -> None:
    """Run the file on each feed, and fail if the `statistic` of an output's errors is too large."""
    outputs = zip(*(runtime.session(path).run(None, feed) for feed in feeds), strict=True)
    for found, true, tolerance in zip(outputs, expected, tolerances, strict=True):
        if not (error := statistic(np.abs(np.concatenate(found) - true.numpy()))) <= tolerance:
            raise ModelError(
                f"the exported network differs from torch by {error:.3g}; "
                f"expected {tolerance:.3g} at most"
            )


def _with_teachers(run: Run) -> str:
    """A run's command leaves out the default teachers, but their terms bear on the model."""
    words = shlex.split(run.command)
    if (flag := "--reward" if "train-actor" in words else "--teacher") in words:
        return run.command
    return shlex.join([*words, *(word for each in run.teachers for word in (flag, each))])


def write_card(network: Network, model: Path, results: str) -> None:
    """Write NAME.md beside NAME.onnx: the network's purpose, its runs, and then `results`."""
    history = "".join(
        f"{n}. `{_with_teachers(run)}`\n"
        f"   - Data: {run.photos:,} pictures. Terms: {run.terms or 'not stated'}\n"
        + (f"   - Teachers: {', '.join(run.teachers)}.\n" if run.teachers else "")
        + f"   - Steps: {run.steps:,}, on {run.device}. {run.result}".rstrip()
        + "\n"
        for n, run in enumerate(network.runs, 1)
    )
    parameters = sum(parameter.numel() for parameter in network.parameters())
    files.write(
        model.with_suffix(".md"),
        f"# {model.name}\n\n{network.purpose}\n\nIt has {parameters:,} parameters.\n\n"
        f"## Training\n\n{history}\n{results}\n",
    )
