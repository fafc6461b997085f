"""A folder of trained models, run on a canvas. docs/models.md gives the files' contract."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

import foveate_weights
from foveate.arrays import Picture
from foveate.camera.superpixels import grid
from foveate.errors import ModelError
from foveate.observer import runtime
from foveate.observer.canvas import Canvas
from foveate.observer.details import Worth
from foveate.observer.tiles import Stacks, tiled

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT = "1"
FORMAT_KEY, ROLE_KEY = "foveate.format", "foveate.role"
CLASSES_KEY = "foveate.classes"
"""Of an actor that was trained on only some classes, their numbers as a JSON list."""
POLICY, RECONSTRUCTOR = "policy", "reconstructor"
CONVLSTM, ACTOR = "saccadic-convlstm", "saccadic-actor"
_SACCADIC = "saccadic-"


@dataclass(frozen=True)
class Models:
    """Names the files and the execution provider. It holds no session, so it pickles and forks."""

    folder: Path = foveate_weights.FOLDER
    provider: str = runtime.CPU

    def checked(self) -> Self:
        """Load the folder's models now, so that a bad one fails before any work is taken."""
        for role in (POLICY, RECONSTRUCTOR):
            open_model(self.file(role), self.provider, role)
        for path in self.folder.glob(f"{_SACCADIC}*.onnx"):
            open_model(path, self.provider, CONVLSTM if path.stem == CONVLSTM else ACTOR)
        return self

    def file(self, name: str) -> Path:
        """A folder need not hold every preset's files: the shipped ones serve for the rest.

        The default preset's two come together, since they are trained for each other.
        """
        if (own := self.folder / f"{name}.onnx").exists():
            return own
        held = {path.stem for path in self.folder.glob("*.onnx")}
        default, saccadic = (
            held & {POLICY, RECONSTRUCTOR},
            any(n.startswith(_SACCADIC) for n in held),
        )
        shipped = (default or saccadic) if name.startswith(_SACCADIC) else saccadic and not default
        return foveate_weights.FOLDER / own.name if shipped else own

    def worth(self, canvas: Canvas) -> Worth:
        """The learned saccade policy."""
        return OnnxPolicy(self.file(POLICY), self.provider)(canvas)

    def picture(self, canvas: Canvas) -> Picture:
        """The learned reconstruction."""
        session = open_model(self.file(RECONSTRUCTOR), self.provider, RECONSTRUCTOR)

        def network(tile: Stacks) -> Stacks:
            return [np.moveaxis(_run(session, tile)[0], -1, 0)]

        (planes,) = tiled(network, (canvas.at(1), canvas.depth), *grid(canvas.height, canvas.width))
        return np.ascontiguousarray(np.moveaxis(planes, 0, -1)[: canvas.height, : canvas.width])


@dataclass(frozen=True)
class OnnxPolicy:
    """A saccade policy in an ONNX file."""

    path: Path
    provider: str = runtime.CPU

    def __call__(self, canvas: Canvas) -> Worth:
        session = open_model(self.path, self.provider, POLICY)
        inputs = canvas.at(2), canvas.depth
        return tiled(lambda tile: _run(session, tile), inputs, *grid(canvas.height, canvas.width))


type ModelSource = Models | str | os.PathLike[str] | None
"""A folder that training wrote, or None for the shipped models."""


def as_models(source: ModelSource, provider: str = runtime.CPU) -> Models:
    if isinstance(source, Models):
        return source
    return Models(Path(source or foveate_weights.FOLDER), provider)


def open_model(path: Path, provider: str, role: str) -> InferenceSession:
    session = runtime.session(path, provider)
    marks = session.get_modelmeta().custom_metadata_map
    if (marks.get(ROLE_KEY), marks.get(FORMAT_KEY)) != (role, FORMAT):
        raise ModelError(
            f"expected {path} to be a foveate {role} of format {FORMAT}, but its metadata gives "
            f"{ROLE_KEY}={marks.get(ROLE_KEY)} and {FORMAT_KEY}={marks.get(FORMAT_KEY)}"
        )
    return session


def _run(session: InferenceSession, tile: Stacks) -> Stacks:
    means, depth = tile
    return [
        output[0] for output in session.run(None, {"canvas": means[None], "depth": depth[None]})
    ]
