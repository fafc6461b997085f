"""The ways in which the superpixel sensor can divide a square block of the scene."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foveate.arrays import Mask
from foveate.errors import ReadoutError

CELL = 8
"""The side of the largest block. Scenes are padded to whole cells by repeating their edge."""

BLOCKS = (8, 4, 2)


class Superpixel(NamedTuple):
    """A rectangle within a block. Its sides are powers of two, and it is aligned to them."""

    top: int
    left: int
    height: int
    width: int


type Pattern = tuple[Superpixel, ...]
"""The superpixels read in one block, in the order of their samples. None overlap."""


def cells(pixels: int) -> int:
    """How many cells cover a side of so many pixels."""
    return -(-pixels // CELL)


def tiling(side: int, block: int = CELL) -> Pattern:
    """The whole block, in squares of this side."""
    starts = range(0, block, side)
    return tuple(Superpixel(top, left, side, side) for top in starts for left in starts)


@lru_cache(maxsize=256)
def footprints(pattern: Pattern, block: int) -> Mask:
    """Superpixels × block × block: the pixels that each one covers. Refuses an illegal pattern."""
    covered = np.zeros((len(pattern), block, block), bool)
    for footprint, (top, left, height, width) in zip(covered, pattern, strict=True):
        for start, side in ((top, height), (left, width)):
            if side not in (1, *BLOCKS) or start % side or not 0 <= start <= block - side:
                raise ReadoutError(
                    f"a superpixel of {height}×{width} at ({top}, {left}) is not aligned "
                    f"within a block of {block}"
                )
        footprint[top : top + height, left : left + width] = True
    if not pattern or covered.sum(0).max() > 1:
        raise ReadoutError("a pattern must hold one superpixel or more, none overlapping")
    return covered
