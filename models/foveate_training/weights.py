"""A network's weights as a safetensors file, with the runs that made them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import nn

from foveate import files
from foveate.errors import ModelError
from foveate.observer.networks.models import FORMAT, FORMAT_KEY
from foveate_training.cards import Run
from foveate_training.networks import Network


def write_weights(
    path: Path, network: nn.Module, runs: Sequence[Run], marks: Mapping[str, str], halved: int = 0
) -> None:
    """Tensors of `halved` values or more are stored in half precision."""
    weights = {
        name: (value.half() if value.numel() >= halved else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    metadata = {FORMAT_KEY: FORMAT, "runs": json.dumps([asdict(run) for run in runs]), **marks}
    files.write(path, safetensors.torch.save(weights, metadata))


def read_weights[N: nn.Module](
    path: Path, build: Callable[[Mapping[str, str]], N]
) -> tuple[N, list[Run]]:
    """Fill the network that `build` gives for the file's marks."""
    try:
        with safe_open(path, "pt") as file:
            marks = file.metadata() or {}
        if marks.get(FORMAT_KEY) != FORMAT:
            raise ModelError(
                f"expected {path} to be of format {FORMAT}, got {marks.get(FORMAT_KEY)}"
            )
        (network := build(marks)).load_state_dict(safetensors.torch.load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"cannot start from {path}: {error}") from error
    return network, [Run(**run) for run in json.loads(marks["runs"])]


def save_weights(network: Network, runs: Sequence[Run], folder: Path) -> None:
    write_weights(folder / f"{network.role}.safetensors", network, runs, {})


def load_weights(network: Network, folder: Path) -> list[Run]:
    """Put the folder's weights into the network, and give their runs."""
    return read_weights(folder / f"{network.role}.safetensors", lambda _: network)[1]
