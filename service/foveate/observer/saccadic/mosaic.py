"""Every sample so far, where it was taken, and the picture that the ConvLSTM makes of them."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from foveate.arrays import Picture, Samples
from foveate.camera.sparse import Sparse
from foveate.observer.models import Models
from foveate.observer.saccadic.networks import Recurrence

REMEMBERED = 8
TILE = 256


class Mosaic:
    """Five bytes a pixel, however many glimpses come.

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
