"""A network as a safetensors file: its weights, its shape, and the runs that trained it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import nn

from foveate import files
from foveate.errors import ModelError
from foveate.observer.networks.models import FORMAT, FORMAT_KEY, ROLE_KEY


@dataclass(frozen=True)
class Run:
    """One run of training. `classes` is empty unless it used only some of the folder's."""

    command: str
    photos: int
    terms: str
    steps: int
    device: str
    teachers: Sequence[str] = ()
    result: str = ""
    classes: Sequence[int] = ()


class Network(nn.Module):
    """A network that can be stored. `shape` holds the arguments that build it again."""

    role: str
    purpose: str
    """The first sentence of its card."""
    half_from = 2_000
    """Tensors with at least this number of values are stored in half precision."""
    settings: Mapping[str, float] = {}
    """What the product must know beside the weights. It goes into the ONNX file's metadata."""

    def __init__(self, **shape: object) -> None:
        super().__init__()
        self.shape = shape
        self.runs: list[Run] = []


def save_weights(network: Network, path: Path) -> None:
    weights = {
        name: (value.half() if value.numel() >= network.half_from else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    metadata = {
        FORMAT_KEY: FORMAT,
        ROLE_KEY: network.role,
        "shape": json.dumps(network.shape),
        "runs": json.dumps([asdict(run) for run in network.runs]),
    }
    files.write(path, safetensors.torch.save(weights, metadata))


def load_weights[N: Network](path: Path, *kinds: type[N]) -> N:
    """The file's network, which must be of one of these kinds."""
    roles = {kind.role: kind for kind in kinds}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if (found := metadata.get(FORMAT_KEY)) != FORMAT:
            raise ModelError(f"expected {path} to be of format {FORMAT}, got {found}")
        # Version 0.1 gave the policy's and the reconstructor's roles only in the files' names.
        if (role := metadata.get(ROLE_KEY, path.stem)) not in roles:
            raise ModelError(f"expected {path} to hold a {' or '.join(roles)}, got a {role}")
        network = roles[role](**json.loads(metadata.get("shape", "{}")))
        network.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"cannot start from {path}: {error}") from error
    network.runs = [Run(**run) for run in json.loads(metadata["runs"])]
    return network
