"""The mosaic: every sample of the sparse sensor so far, where it was taken."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Picture, Samples
from foveate.camera.sparse import Sparse

REMEMBERED = 8
MAP_SIDE = 28
"""The side of the map from which saccades are chosen, and so the finest grid."""


class Mosaic:
    """It takes five bytes a pixel, however many glimpses come.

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


class Networks(Protocol):
    """A reconstructor and the network that steers for it, at work on one mosaic."""

    def absorb(self) -> None:
        """Take in the glimpse that the mosaic has just gained."""

    def appeal(self, visited: Mask) -> NDArray[np.float32]:
        """How much it would like to look at each cell of a square grid, in row order."""

    def picture(self) -> Picture: ...
