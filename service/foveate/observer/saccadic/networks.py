"""The ConvLSTM and the actor in ONNX Runtime. docs/saccadic.md gives the files' contract."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Mask, Picture, Planes
from foveate.errors import ModelError
from foveate.observer.models import ACTOR, CONVLSTM, Models, open_model

STATE_SIDE = 28


class Recurrence:
    """The ConvLSTM, and its state over one patch of the scene."""

    def __init__(self, models: Models, height: int, width: int) -> None:
        self._session = open_model(models.file(CONVLSTM), models.provider, CONVLSTM)
        self._state = {
            part.name: np.zeros((1, part.shape[1], height, width), np.float32)
            for part in self._session.get_inputs()[1:]
        }
        self._levels: Planes = np.full((3, height, width), 128, np.float32)

    @property
    def layers(self) -> int:
        return len(self._state) // 2

    def step(self, view: Picture, read: Mask) -> None:
        """Take in the pixels of `view` that were read."""
        glimpse = np.empty((1, 4, *read.shape), np.float32)
        np.multiply(np.moveaxis(view, -1, 0), read, out=glimpse[0, :3])
        glimpse[0, 3] = read
        levels, *state = self._session.run(None, {"glimpse": glimpse, **self._state})
        self._levels, self._state = levels[0], dict(zip(self._state, state, strict=True))

    def picture(self) -> Picture:
        return np.stack(list(np.rint(self._levels).clip(0, 255).astype(np.uint8)), -1)

    def summary(self) -> Planes:
        """The last layer's h, shrunk to what the actor sees."""
        size, planes = (STATE_SIDE, STATE_SIDE), list(self._state.values())[-2][0]
        return np.array([Image.fromarray(p).resize(size, Image.Resampling.BOX) for p in planes])


def logits(path: Path, provider: str, summary: Planes, visited: Mask) -> NDArray[np.float32]:
    """How much the actor in this file would like to look at each cell."""
    session = open_model(path, provider, ACTOR)
    if (cells := session.get_outputs()[0].shape[1]) != len(visited):
        raise ModelError(f"{path} chooses among {cells} cells, but the grid has {len(visited)}")
    feed = {"state": summary[None], "visited": visited[None].astype(np.float32)}
    return np.asarray(session.run(None, feed)[0][0])
