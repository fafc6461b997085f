"""Details: what one more read reveals of a block whose mean is known, and which to buy.

A block has three: its left against its right (ACROSS), its top against its bottom (DOWN), and
what then remains of its quarters (DIAGONAL). Each costs one sample. They form a tree: the
diagonal needs the other two, and a quarter's details need the diagonal of the block round it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Planes
from foveate.camera.patterns import BLOCKS, Superpixel, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.observer.canvas import DIAGONAL, Canvas

Worth: TypeAlias = Sequence[Planes]
"""For blocks of 8, 4 and 2, each 3 × rows × columns: the log of what each detail is expected to
give the classifier. Only differences matter. −inf forbids a read."""

_QUARTERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]


class Details(NamedTuple):
    """Some blocks of one size, and which of the three details are to be read in each."""

    block: int
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    chosen: Mask


def choose(worth: Worth, canvas: Canvas, block: int, count: int) -> Details:
    """Spend `count` samples on the best details of this block size and the finer ones.

    Returns the details of this size alone: the finer ones only claim their share, and are chosen
    again when more is known. No detail ranks above one that it needs, and ties go to the earlier,
    so the choice is always a tree.
    """
    first = BLOCKS.index(block)
    rows, columns = candidates = np.nonzero(canvas.splittable(block))
    rivals = own = level = _ranks(worth[first], rows, columns)
    least = _least(rivals, count)
    for finer, side in zip(worth[first + 1 :], BLOCKS[first + 1 :], strict=True):
        opened = np.flatnonzero(level[DIAGONAL] > least)
        rows, columns = 2 * np.stack((rows[opened], columns[opened]))[:, None] + _QUARTERS
        inside = (rows * side < canvas.height) & (columns * side < canvas.width)
        ceiling = np.where(inside, level[DIAGONAL, opened], -np.inf).ravel()
        rows, columns = rows.ravel(), columns.ravel()
        level = np.minimum(_ranks(finer, rows, columns), ceiling)
        rivals = np.concatenate((rivals[rivals >= least], level), None)
        least = _least(rivals, count)

    chosen = own > least
    if least > -np.inf:
        chosen.flat[np.flatnonzero(own == least)[: count - np.count_nonzero(rivals > least)]] = True
    return Details(block, candidates[0], candidates[1], chosen)


def readouts(details: Details, height: int, width: int) -> Iterator[Superpixels]:
    """Read these details in two glimpses at most: a block's left and top halves overlap."""
    block, half = details.block, details.block // 2
    across, down, diagonal = details.chosen
    left, top = (Superpixel(0, 0, block, half),), (Superpixel(0, 0, half, block),)
    three_quarters = tiling(half, block)[:3]
    first = across.view(np.uint8) + 2 * ((down & ~across) | diagonal).view(np.uint8)
    second = across & down & ~diagonal
    for patterns, numbers in (((left, top, three_quarters), first), ((top,), second)):
        if numbers.any():
            choice = np.zeros(grid(height, width, block), np.uint8)
            choice[details.rows, details.columns] = numbers
            yield Superpixels(height, width, block, patterns, choice)


def _ranks(worth: Planes, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Planes:
    """3 × blocks: their worth, with each straight detail raised to the diagonal that needs it."""
    ranks: Planes = worth.reshape(3, -1).take(rows * worth.shape[2] + columns, 1)
    np.maximum(ranks[:DIAGONAL], ranks[DIAGONAL], out=ranks[:DIAGONAL])
    return ranks


def _least(ranks: Planes, count: int) -> np.float32:
    """The rank of the last that `count` samples buy, or −inf if there are too few."""
    allowed = ranks[ranks > -np.inf]
    if len(allowed) < count:
        return np.float32(-np.inf)
    allowed.partition(-count)
    return np.float32(allowed[-count])
