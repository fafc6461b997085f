"""The paper's networks: a ConvLSTM and an actor. docs/saccadic.md gives the files' contract."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Mask, Picture, Planes
from foveate.errors import ModelError
from foveate.observer.networks.models import ACTOR, CONVLSTM, OPERATIONS, Models, open_model
from foveate.observer.saccadic.mosaic import MAP_SIDE, REMEMBERED, Mosaic

WHOLE = 320 * 320
"""The most pixels whose state is kept. The actor sees a larger scene thinned."""
THINNED_SIDE = TILE = 256


class ConvLSTMAndActor:
    """`actor` is an ONNX file, or None where the saccades are not learned."""

    def __init__(self, mosaic: Mosaic, models: Models, actor: Path | None) -> None:
        self._mosaic, self._models, self._actor = mosaic, models, actor
        self._whole = mosaic.reads.size <= WHOLE
        # A sparse glimpse, thinned evenly, is a glimpse of a smaller scene at the same rate.
        down, across = (1 if self._whole else -(-n // THINNED_SIDE) for n in mosaic.reads.shape)
        self._watched = slice(None, None, down), slice(None, None, across)
        self._recurrence = Recurrence(models, *mosaic.reads[self._watched].shape)

    def absorb(self) -> None:
        if self._actor or self._whole:
            self._show(self._recurrence, self._watched)

    def appeal(self, visited: Mask) -> NDArray[np.float32]:
        assert self._actor
        return logits(self._actor, self._models, self._recurrence.summary(), visited)

    def picture(self) -> Picture:
        picture = self._recurrence.picture() if self._whole else self._replayed()
        np.copyto(picture, self._mosaic.pixels, where=self._mosaic.foveae[..., None])
        return picture

    def _show(self, recurrence: Recurrence, part: tuple[slice, slice], age: int = 0) -> None:
        """Give the ConvLSTM this part of the glimpse that came `age` before the latest."""
        recurrence.step(self._mosaic.pixels[part], self._mosaic.reads[part] & 2**age > 0)

    def _replayed(self) -> Picture:
        """The ConvLSTM's output, tile by tile: its state takes over 200 bytes a pixel."""
        mosaic = self._mosaic
        picture, count = np.empty_like(mosaic.pixels), min(mosaic.glimpses, REMEMBERED)
        # A sample's effect spreads one pixel with each layer, and one with each glimpse.
        halo = count + self._recurrence.layers
        for spans in product(*(_spans(side, halo) for side in mosaic.reads.shape)):
            seen, kept, inner = zip(*spans, strict=True)
            recurrence = Recurrence(self._models, *mosaic.reads[seen].shape)
            for age in reversed(range(count)):
                self._show(recurrence, seen, age)
            picture[kept] = recurrence.picture()[inner]
        return picture


class Recurrence:
    """The ConvLSTM, and its state over one patch of the scene."""

    def __init__(self, models: Models, height: int, width: int) -> None:
        self._models, self._session = models, models.open(CONVLSTM)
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
        inputs, operations = {"glimpse": glimpse, **self._state}, OPERATIONS[CONVLSTM] * read.size
        levels, *state = self._models.run(self._session, inputs, operations)
        self._levels, self._state = levels[0], dict(zip(self._state, state, strict=True))

    def picture(self) -> Picture:
        return np.stack(list(np.rint(self._levels).clip(0, 255).astype(np.uint8)), -1)

    def summary(self) -> Planes:
        """The last layer's h, shrunk to what the actor sees."""
        size, planes = (MAP_SIDE, MAP_SIDE), list(self._state.values())[-2][0]
        return np.array([Image.fromarray(p).resize(size, Image.Resampling.BOX) for p in planes])


def logits(path: Path, models: Models, summary: Planes, visited: Mask) -> NDArray[np.float32]:
    """How much the actor in this file would like to look at each cell."""
    session = open_model(path, models.provider, ACTOR)
    if (cells := session.get_outputs()[0].shape[1]) != len(visited):
        raise ModelError(f"{path} chooses among {cells} cells, but the grid has {len(visited)}")
    feed = {"state": summary[None], "visited": visited[None].astype(np.float32)}
    return np.asarray(models.run(session, feed)[0][0])


def _spans(side: int, halo: int) -> Iterator[tuple[slice, slice, slice]]:
    """What each tile sees, and what it keeps, in the scene and within the tile."""
    for start in range(0, side, TILE):
        first, stop = max(start - halo, 0), start + TILE
        yield slice(first, stop + halo), slice(start, stop), slice(start - first, stop - first)
