"""A trained network as one safetensors file: its weights, its shape and how it was trained."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foveate.errors import ModelError
from foveate.observer.networks.models import ACTOR, CONVLSTM, ROLE_KEY
from foveate_training.cards import Run
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.signs import SignNet
from foveate_training.weights import read_weights, write_weights

Network = ConvLSTM | Actor | SignNet

HALVED = 2_000
"""Tensors of so many values are stored in half precision."""

KINDS: dict[type[Any], tuple[str, tuple[str, ...]]] = {
    ConvLSTM: (CONVLSTM, ("widths",)),
    Actor: (ACTOR, ("grid", "width")),
    SignNet: ("sign-classifier", ("classes", "width", "depth")),
}
"""Each network's role, and the arguments that give it its shape."""


@dataclass(frozen=True)
class Trained[N_co: Network]:
    network: N_co
    runs: list[Run]

    @property
    def role(self) -> str:
        return KINDS[type(self.network)][0]

    def save(self, path: Path) -> None:
        shape = {name: getattr(self.network, name) for name in KINDS[type(self.network)][1]}
        marks = {ROLE_KEY: self.role, "shape": json.dumps(shape)}
        write_weights(path, self.network, self.runs, marks, HALVED)


def load[N: Network](path: Path, *kinds: type[N]) -> Trained[N]:
    """The file's network, which must be of one of these kinds."""
    roles: dict[str, Callable[..., N]] = {KINDS[kind][0]: kind for kind in kinds}

    def build(marks: Mapping[str, str]) -> N:
        if (role := marks.get(ROLE_KEY, "network of no known role")) not in roles:
            raise ModelError(f"expected {path} to hold a {' or '.join(roles)}, got a {role}")
        return roles[role](**json.loads(marks["shape"]))

    return Trained(*read_weights(path, build))
