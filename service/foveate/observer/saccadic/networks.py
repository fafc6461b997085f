"""The ConvLSTM and the actor in ONNX Runtime. docs/saccadic.md gives the files' contract."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Mask, Picture, Planes, Samples
from foveate.camera.sparse import Sparse
from foveate.errors import ModelError
from foveate.observer.networks.models import ACTOR, CONVLSTM, OPERATIONS, Models, open_model

STATE_SIDE = 28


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
        size, planes = (STATE_SIDE, STATE_SIDE), list(self._state.values())[-2][0]
        return np.array([Image.fromarray(p).resize(size, Image.Resampling.BOX) for p in planes])


def logits(path: Path, models: Models, summary: Planes, visited: Mask) -> NDArray[np.float32]:
    """How much the actor in this file would like to look at each cell."""
    session = open_model(path, models.provider, ACTOR)
    if (cells := session.get_outputs()[0].shape[1]) != len(visited):
        raise ModelError(f"{path} chooses among {cells} cells, but the grid has {len(visited)}")
    feed = {"state": summary[None], "visited": visited[None].astype(np.float32)}
    return np.asarray(models.run(session, feed)[0][0])


REMEMBERED = 8
TILE = 256


class Mosaic:
    """Every sample so far, where it was taken: five bytes a pixel, however many glimpses come.

    Bit n of `reads` is set where the glimpse n before the latest read the pixel. The highest bit
    stands for all earlier glimpses too.
    """

    def __init__(self, height: int, width: int) -> None:
        self.pixels: Picture = np.zeros((height, width, 3), np.uint8)
        self.reads = np.zeros((height, width), np.uint8)
        self.foveae = np.zeros((height, width), bool)
        self.glimpses = 0

    def add(self, readout: Sparse, samples: Samples) -> None:
        readout.lay(samples, self.pixels)
        oldest = self.reads & 2 ** (REMEMBERED - 1)
        self.reads <<= 1
        self.reads |= oldest
        self.reads |= readout.mask()
        self.foveae[readout.fovea.slices] = True
        self.glimpses += 1

    def show(self, recurrence: Recurrence, part: tuple[slice, slice], age: int = 0) -> None:
        """Give the ConvLSTM this part of the glimpse that came `age` before the latest."""
        recurrence.step(self.pixels[part], self.reads[part] & 2**age > 0)

    def replayed(self, models: Models) -> Picture:
        """The ConvLSTM's output, tile by tile: its state takes over 200 bytes a pixel."""
        picture, count = np.empty_like(self.pixels), min(self.glimpses, REMEMBERED)
        # A sample's effect spreads one pixel with each layer, and one with each glimpse.
        halo = count + Recurrence(models, 1, 1).layers
        sides = (_spans(side, halo) for side in self.reads.shape)
        for spans in product(*sides):
            seen, kept, inner = zip(*spans, strict=True)
            recurrence = Recurrence(models, *self.reads[seen].shape)
            for age in reversed(range(count)):
                self.show(recurrence, seen, age)
            picture[kept] = recurrence.picture()[inner]
        return picture


def _spans(side: int, halo: int) -> Iterator[tuple[slice, slice, slice]]:
    """What each tile sees, and what it keeps, in the scene and within the tile."""
    for start in range(0, side, TILE):
        first, stop = max(start - halo, 0), start + TILE
        yield slice(first, stop + halo), slice(start, stop), slice(start - first, stop - first)
