"""Rectangles of the scene, read by the superpixel sensor at one bin."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foveate.arrays import Picture, Samples
from foveate.camera.superpixels import Superpixels, grid, tiling


@dataclass(frozen=True)
class Window:
    """`rows` and `columns` count blocks, which are one bin wide, or two pixels at bin 1."""

    size: tuple[int, int]
    bin: int
    rows: range
    columns: range

    @classmethod
    def covering(cls, size: tuple[int, int], bin_: int, rows: range, columns: range) -> Self:
        """The least window that holds all that the scene has of these rows and columns."""
        block = max(bin_, 2)
        down, across = (
            range(max(span.start, 0) // block, -(-min(span.stop, side) // block))
            for span, side in zip((rows, columns), size, strict=True)
        )
        return cls(size, bin_, down, across)

    @property
    def block(self) -> int:
        return max(self.bin, 2)

    @property
    def corner(self) -> tuple[int, int]:
        return self.rows.start * self.block, self.columns.start * self.block

    @property
    def cost(self) -> int:
        return len(self.rows) * len(self.columns) * (self.block // self.bin) ** 2

    def readout(self) -> Superpixels:
        choice = np.zeros(grid(*self.size, self.block), np.uint8)
        choice[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop] = 1
        return Superpixels(*self.size, self.block, (tiling(self.bin, self.block),), choice)

    def picture(self, samples: Samples) -> Picture:
        """One pixel a sample, less any that lie wholly in the scene's padding."""
        n = self.block // self.bin
        blocks = samples.reshape(len(self.rows), len(self.columns), n, n, 3).swapaxes(1, 2)
        down, across = (
            -(-(side - start) // self.bin)
            for side, start in zip(self.size, self.corner, strict=True)
        )
        return blocks.reshape(len(self.rows) * n, -1, 3)[:down, :across]
