"""A folder of trained models, run on a canvas. docs/models.md gives the files' contract."""

import os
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
POLICY, RECONSTRUCTOR = "policy", "reconstructor"


@dataclass(frozen=True)
class Models:
    """Names the files and the execution provider. It holds no session, so it pickles and forks."""

    folder: Path = foveate_weights.FOLDER
    provider: str = runtime.CPU

    def checked(self) -> Self:
        """Load both models now, so that a bad folder fails before any work is taken."""
        for role in (POLICY, RECONSTRUCTOR):
            self._session(role)
        return self

    def worth(self, canvas: Canvas) -> Worth:
        """The learned saccade policy."""
        return OnnxPolicy(self.folder / f"{POLICY}.onnx", self.provider)(canvas)

    def picture(self, canvas: Canvas) -> Picture:
        """The learned reconstruction."""
        session = self._session(RECONSTRUCTOR)

        def network(tile: Stacks) -> Stacks:
            return [np.moveaxis(_run(session, tile)[0], -1, 0)]

        (planes,) = tiled(network, (canvas.at(1), canvas.depth), *grid(canvas.height, canvas.width))
        return np.ascontiguousarray(np.moveaxis(planes, 0, -1)[: canvas.height, : canvas.width])

    def _session(self, role: str) -> "InferenceSession":
        return _open(self.folder / f"{role}.onnx", self.provider, role)


@dataclass(frozen=True)
class OnnxPolicy:
    """A saccade policy in an ONNX file."""

    path: Path
    provider: str = runtime.CPU

    def __call__(self, canvas: Canvas) -> Worth:
        session = _open(self.path, self.provider, POLICY)
        inputs = canvas.at(2), canvas.depth
        return tiled(lambda tile: _run(session, tile), inputs, *grid(canvas.height, canvas.width))


ModelSource: TypeAlias = Models | str | os.PathLike[str] | None
"""A folder that `foveate train` wrote, or None for the shipped models."""


def as_models(source: ModelSource, provider: str = runtime.CPU) -> Models:
    if isinstance(source, Models):
        return source
    return Models(Path(source or foveate_weights.FOLDER), provider)


def _open(path: Path, provider: str, role: str) -> "InferenceSession":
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
