"""A folder of trained models, run on a canvas. docs/models.md gives the files' contract."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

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
_SACCADIC = {CONVLSTM: CONVLSTM, "saccadic-4x4": ACTOR, "saccadic-7x7": ACTOR}
"""The saccadic presets' files, and their roles."""


@dataclass(frozen=True)
class Models:
    """Names the files and the execution provider. It holds no session, so it pickles and forks."""

    folder: Path = foveate_weights.FOLDER
    provider: str = runtime.CPU

    def checked(self) -> Self:
        """Load the folder's models now, so that a bad one fails before any work is taken."""
        for name in (POLICY, RECONSTRUCTOR, *self._holding(_SACCADIC)):
            open_model(self.file(name), self.provider, _SACCADIC.get(name, name))
        return self

    def file(self, name: str) -> Path:
        """The shipped file stands in for one of a preset that the folder was not made for."""
        if name in _SACCADIC:
            shipped = not self._holding([name]) and self._holding([POLICY, *_SACCADIC])
        else:
            shipped = not self._holding([POLICY, RECONSTRUCTOR]) and self._holding(_SACCADIC)
        return (foveate_weights.FOLDER if shipped else self.folder) / f"{name}.onnx"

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

    def _holding(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if (self.folder / f"{name}.onnx").exists()]


@dataclass(frozen=True)
class OnnxPolicy:
    """A saccade policy in an ONNX file."""

    path: Path
    provider: str = runtime.CPU

    def __call__(self, canvas: Canvas) -> Worth:
        session = open_model(self.path, self.provider, POLICY)
        inputs = canvas.at(2), canvas.depth
        return tiled(lambda tile: _run(session, tile), inputs, *grid(canvas.height, canvas.width))


ModelSource: TypeAlias = Models | str | os.PathLike[str] | None
"""A folder that training wrote, or None for the shipped models."""


def as_models(source: ModelSource, provider: str = runtime.CPU) -> Models:
    if isinstance(source, Models):
        return source
    return Models(Path(source or foveate_weights.FOLDER), provider)


def open_model(path: Path, provider: str, role: str) -> "InferenceSession":
    session = runtime.session(path, provider)
    marks = session.get_modelmeta().custom_metadata_map
    if (marks.get(ROLE_KEY), marks.get(FORMAT_KEY)) != (role, FORMAT):
        raise ModelError(
            f"expected {path} to be a foveate {role} of format {FORMAT}, but its metadata gives "
            f"{ROLE_KEY}={marks.get(ROLE_KEY)} and {FORMAT_KEY}={marks.get(FORMAT_KEY)}"
        )
    return session


def _run(session: "InferenceSession", tile: Stacks) -> Stacks:
    means, depth = tile
    return [
        output[0] for output in session.run(None, {"canvas": means[None], "depth": depth[None]})
    ]
