"""A network's weights in half precision, with the runs that made them, for fine-tuning."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open

from foveate import files
from foveate.errors import ModelError
from foveate.observer.models import FORMAT, FORMAT_KEY
from foveate_training.cards import Run
from foveate_training.networks import Network


def save_weights(network: Network, runs: Sequence[Run], folder: Path) -> None:
    weights = {
        name: value.cpu().half().contiguous() for name, value in network.state_dict().items()
    }
    metadata = {FORMAT_KEY: FORMAT, "runs": json.dumps([asdict(run) for run in runs])}
    files.write(folder / f"{network.role}.safetensors", safetensors.torch.save(weights, metadata))


def load_weights(network: Network, folder: Path) -> list[Run]:
    """Put the folder's weights into the network, and give their runs."""
    path = folder / f"{network.role}.safetensors"
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if metadata.get(FORMAT_KEY) != FORMAT:
            raise ModelError(
                f"expected {path} to be of format {FORMAT}, got {metadata.get(FORMAT_KEY)}"
            )
        network.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"cannot start from {path}: {error}") from error
    return [Run(**run) for run in json.loads(metadata["runs"])]
