"""A trained network as one safetensors file: its weights, its shape and how it was trained."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors.torch
from safetensors import SafetensorError, safe_open

from foveate import files
from foveate.errors import ModelError
from foveate.observer.models import ACTOR, CONVLSTM, FORMAT, FORMAT_KEY, ROLE_KEY
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.signs import SignNet

Network = ConvLSTM | Actor | SignNet
N = TypeVar("N", bound=Network)
N_co = TypeVar("N_co", bound=Network, covariant=True)

HALVED = 2_000
"""Tensors of so many values are stored in half precision."""

KINDS: dict[type[Any], tuple[str, tuple[str, ...]]] = {
    ConvLSTM: (CONVLSTM, ("widths",)),
    Actor: (ACTOR, ("grid", "width")),
    SignNet: ("sign-classifier", ("classes", "width", "depth")),
}
"""Each network's role, and the arguments that give it its shape."""


@dataclass(frozen=True)
class Run:
    """One run of training. `classes` is empty unless it kept to some of the folder's."""

    command: str
    photos: int
    terms: str
    steps: int
    device: str
    result: str
    classes: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Trained(Generic[N_co]):
    network: N_co
    runs: list[Run]

    @property
    def role(self) -> str:
        return KINDS[type(self.network)][0]

    def save(self, path: Path) -> None:
        shape = {name: getattr(self.network, name) for name in KINDS[type(self.network)][1]}
        metadata = {FORMAT_KEY: FORMAT, ROLE_KEY: self.role, "shape": json.dumps(shape)}
        metadata["runs"] = json.dumps([asdict(run) for run in self.runs])
        weights = {
            key: (value.half() if value.numel() >= HALVED else value).cpu().contiguous()
            for key, value in self.network.state_dict().items()
        }
        files.write(path, safetensors.torch.save(weights, metadata))


def load(path: Path, *kinds: type[N]) -> Trained[N]:
    """The file's network, which must be of one of these kinds."""
    roles: dict[str, Any] = {KINDS[kind][0]: kind for kind in kinds}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if metadata.get(FORMAT_KEY) != FORMAT or metadata.get(ROLE_KEY) not in roles:
            raise ModelError(
                f"expected {path} to hold a {' or '.join(roles)} of format {FORMAT}, got "
                f"{metadata.get(ROLE_KEY)} of format {metadata.get(FORMAT_KEY)}"
            )
        network = roles[metadata[ROLE_KEY]](**json.loads(metadata["shape"]))
        network.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"cannot load {path}: {error}") from error
    return Trained(network, [Run(**run) for run in json.loads(metadata["runs"])])
