"""A folder of trained models, run on a canvas. docs/models.md gives the files' contract."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

import foveate_weights
from foveate import files
from foveate.arrays import Picture
from foveate.camera.superpixels import grid
from foveate.cancellation import checkpoint
from foveate.errors import ModelError
from foveate.light import to_bytes
from foveate.observer.networks import runtime
from foveate.observer.networks.tiles import Shortcut, Stacks, tiled
from foveate.observer.superpixel.canvas import Canvas
from foveate.observer.superpixel.details import Worth
from foveate.options import CPU

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT = "1"
FORMAT_KEY, ROLE_KEY = "foveate.format", "foveate.role"
CLASSES_KEY = "foveate.classes"
"""Of an actor that was trained on only some classes, their numbers as a JSON list."""
SETTINGS_KEY = "foveate.settings"
"""What training found out beside the weights, as a JSON object."""
POLICY, RECONSTRUCTOR = "policy", "reconstructor"
BINNED, BAYER = "binned", "bayer"
"""The names of the reconstructors for even bins, and for superpixels behind a Bayer filter."""
CONVLSTM, ACTOR = "saccadic-convlstm", "saccadic-actor"
SPARSE_POLICY, SPARSE_RECONSTRUCTOR = "sparse-policy", "sparse-reconstructor"
WINDOW_POLICY, WINDOWS, SIGNS = "window-policy", "windows", "windows-signs"
"""The role of the networks that place windows, and the names of the user's and of ours."""
VIDEO = "video"
MANIFEST, MANIFEST_VERSION = "manifest.json", 1

OPERATIONS = {
    POLICY: 923,
    RECONSTRUCTOR: 23_152,
    CONVLSTM: 19_100,
    SPARSE_POLICY: 890,
    SPARSE_RECONSTRUCTOR: 23_420,
    WINDOW_POLICY: 8_000,
    VIDEO: 1_070,
}
"""The multiply-adds of each kind of network, for a pixel of its input."""

_UNLISTED = {
    POLICY: POLICY,
    **dict.fromkeys((RECONSTRUCTOR, BINNED, BAYER), RECONSTRUCTOR),
    "saccadic-*": ACTOR,
    CONVLSTM: CONVLSTM,
}
"""The roles of the files that no manifest lists, as in the folders of version 0.1."""


@dataclass(frozen=True)
class Models:
    """A folder of models and an execution provider. It holds no session, so it pickles and forks.

    `count` is told the multiply-adds of each run of a network.
    """

    folder: Path = foveate_weights.FOLDER
    provider: str = CPU
    count: Callable[[int], None] | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return str(self.folder)

    @cached_property
    def manifest(self) -> dict[str, dict[str, str]]:
        """The `file` and `role` of each of the folder's own models, by name."""
        entries = {
            path.stem: {"file": path.name, "role": role}
            for pattern, role in _UNLISTED.items()
            for path in self.folder.glob(f"{pattern}.onnx")
        } | _read_manifest(self.folder / MANIFEST)
        if not entries:
            raise ModelError(f"{self.folder} holds no models; expected what foveate train writes")
        return entries

    def checked(self) -> Self:
        """Load the folder's models now, so that a bad one fails before any work is taken."""
        for name in (*self.manifest, POLICY, RECONSTRUCTOR):
            self.open(name)
        return self

    def file(self, name: str) -> Path:
        """A folder need not hold every preset's models: the shipped ones serve for the rest."""
        if name in self.manifest:
            return self.folder / self.manifest[name]["file"]
        pair = {POLICY, RECONSTRUCTOR}  # trained for each other, so never from two folders
        half_missing = name in pair and pair & self.manifest.keys()
        return (self.folder if half_missing else foveate_weights.FOLDER) / f"{name}.onnx"

    def open(self, name: str) -> InferenceSession:
        entry = self.manifest.get(name) or _shipped(CPU).manifest.get(name, {})
        role = entry.get("role", name)
        return open_model(self.file(name), self.provider, role)

    def counted(self, count: Callable[[int], None]) -> Self:
        """A copy with this `count`, which need not read the manifest again."""
        vars(copied := replace(self, count=count))["manifest"] = self.manifest
        return copied

    def run(
        self, session: InferenceSession, inputs: dict[str, NDArray[Any]], operations: int = 0
    ) -> Stacks:
        checkpoint()
        if self.count:
            self.count(operations)
        return list(session.run(None, inputs))

    def worth(self, canvas: Canvas, path: Path | None = None) -> Worth:
        """The answer of the learned saccade policy, or of the one in `path`."""
        session = open_model(path, self.provider, POLICY) if path else self.open(POLICY)
        cells = grid(canvas.height, canvas.width)
        inputs = canvas.at(2), canvas.depth
        worth = tiled(partial(self._run_tile, session, POLICY), inputs, *cells)
        if any(np.isnan(planes.max()) for planes in worth):
            raise ModelError(f"the policy {path or self.file(POLICY)} gave NaN as a worth")
        return worth

    def picture(self, canvas: Canvas, name: str = RECONSTRUCTOR) -> Picture:
        """The learned reconstruction. Plain parts of a large scene stay as the canvas has them."""
        session = self.open(name)

        def network(tile: Stacks) -> Stacks:
            return [np.moveaxis(self._run_tile(session, RECONSTRUCTOR, tile)[0], -1, 0)]

        def rounded(tile: Stacks) -> Stacks:
            return [np.moveaxis(np.stack(list(to_bytes(tile[0].copy())), -1), -1, 0)]

        inputs, cells = (canvas.at(1), canvas.depth), grid(canvas.height, canvas.width)
        (planes,) = tiled(network, inputs, *cells, shortcut=Shortcut(rounded, canvas.busy))
        return np.ascontiguousarray(np.moveaxis(planes, 0, -1)[: canvas.height, : canvas.width])

    def _run_tile(self, session: InferenceSession, role: str, tile: Stacks) -> Stacks:
        means, depth = tile
        inputs, pixels = {"canvas": means[None], "depth": depth[None]}, 4 * depth[0].size
        return [output[0] for output in self.run(session, inputs, OPERATIONS[role] * pixels)]


type ModelSource = Models | str | os.PathLike[str] | None
"""A folder that training wrote, or None for the shipped models."""


def as_models(source: ModelSource, provider: str = CPU) -> Models:
    if isinstance(source, Models):
        return source
    return Models(Path(source), provider) if source else _shipped(provider)


@cache
def _shipped(provider: str) -> Models:
    return Models(provider=provider)


def open_model(path: Path, provider: str, role: str) -> InferenceSession:
    session = runtime.session(path, provider)
    marks = session.get_modelmeta().custom_metadata_map
    if (marks.get(ROLE_KEY), marks.get(FORMAT_KEY)) != (role, FORMAT):
        raise ModelError(
            f"expected {path} to be a foveate {role} of format {FORMAT}, but its metadata gives "
            f"{ROLE_KEY}={marks.get(ROLE_KEY)} and {FORMAT_KEY}={marks.get(FORMAT_KEY)}"
        )
    return session


def add_to_manifest(path: Path, role: str) -> None:
    """List a model in its folder's manifest, under its file's stem."""
    manifest = path.with_name(MANIFEST)
    entries = _read_manifest(manifest) | {path.stem: {"file": path.name, "role": role}}
    files.write(manifest, json.dumps({"version": MANIFEST_VERSION, "models": entries}, indent=2))


def _read_manifest(path: Path) -> dict[str, dict[str, str]]:
    if not path.exists():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] != MANIFEST_VERSION:
            raise ValueError(f"expected version {MANIFEST_VERSION}, got {manifest['version']!r}")
        return {
            name: {key: str(entry[key]) for key in ("file", "role")}
            for name, entry in manifest["models"].items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"cannot read the manifest {path}: {error!r}") from error
