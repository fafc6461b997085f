"""Details: what one more read reveals of a block whose mean is known, and which to buy.

A block has three: its left against its right (ACROSS), its top against its bottom (DOWN), and
what then remains of its quarters (DIAGONAL). Each costs one sample. They form a tree: the
diagonal needs the other two, and a quarter's details need the diagonal of the block round it.

Deriving amplifies the samples' error, so from a noisy or shaking camera nothing is derived: a
block's two halves, or its four quarters, are all read in one glimpse. It then has two details of
two samples each: the better straight one, and as its DIAGONAL all the rest.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Planes
from foveate.camera.patterns import BLOCKS, Pattern, Superpixel, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.observer.canvas import ACROSS, DIAGONAL, DOWN, Canvas

Worth: TypeAlias = Sequence[Planes]
"""For blocks of 8, 4 and 2, each 3 × rows × columns: the log of what each detail is expected to
give the classifier. Only differences matter. −inf forbids a read."""

MOST_NOISE = 3.0
"""Above this noise, in grey levels, deriving a value loses more than reading it costs."""

_QUARTERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]


class Details(NamedTuple):
    """Some blocks of one size, and which of the three details are to be read in each."""

    block: int
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    chosen: Mask
    direct: bool = False


def choose(worth: Worth, canvas: Canvas, block: int, count: int) -> Details:
    """Spend `count` samples on the best details of this block size and the finer ones.

    Returns the details of this size alone: the finer ones only claim their share, and are chosen
    again when more is known. No detail ranks above one that it needs, and ties go to the earlier,
    so the choice is always a tree.
    """
    first, direct = BLOCKS.index(block), canvas.noise > MOST_NOISE
    count = count // 2 if direct else count
    rows, columns = candidates = np.nonzero(canvas.splittable(block))
    rivals = own = level = _ranks(worth[first], rows, columns, direct)
    least = _least(rivals, count)
    for finer, side in zip(worth[first + 1 :], BLOCKS[first + 1 :], strict=True):
        opened = np.flatnonzero(level[DIAGONAL] > least)
        rows, columns = 2 * np.stack((rows[opened], columns[opened]))[:, None] + _QUARTERS
        inside = (rows * side < canvas.height) & (columns * side < canvas.width)
        ceiling = np.where(inside, level[DIAGONAL, opened], -np.inf).ravel()
        rows, columns = rows.ravel(), columns.ravel()
        level = np.minimum(_ranks(finer, rows, columns, direct), ceiling)
        rivals = np.concatenate((rivals[rivals >= least], level), None)
        least = _least(rivals, count)

    chosen = own > least
    if least > -np.inf:
        chosen.flat[np.flatnonzero(own == least)[: count - np.count_nonzero(rivals > least)]] = True
    return Details(block, candidates[0], candidates[1], chosen, direct)


def readouts(details: Details, height: int, width: int) -> Iterator[Superpixels]:
    """Read these details in two glimpses at most: a block's left and top halves overlap."""
    block, half = details.block, details.block // 2
    across, down, diagonal = details.chosen
    left, right = (Superpixel(0, x, block, half) for x in (0, half))
    top, bottom = (Superpixel(y, 0, half, block) for y in (0, half))
    quarters = tiling(half, block)
    first = (across | diagonal).view(np.uint8) + 2 * ((down & ~across) | diagonal).view(np.uint8)
    second = (across & down & ~diagonal).view(np.uint8)
    glimpses: list[tuple[tuple[Pattern, ...], NDArray[np.uint8]]] = (
        [(((left, right), (top, bottom), quarters), first)]
        if details.direct
        else [(((left,), (top,), quarters[:3]), first), (((top,),), second)]
    )
    for patterns, numbers in glimpses:
        if numbers.any():
            choice = np.zeros(grid(height, width, block), np.uint8)
            choice[details.rows, details.columns] = numbers
            yield Superpixels(height, width, block, patterns, choice)


def _ranks(
    worth: Planes, rows: NDArray[np.intp], columns: NDArray[np.intp], direct: bool
) -> Planes:
    """3 × blocks: their worth, with each straight detail raised to the diagonal that needs it."""
    ranks: Planes = worth.reshape(3, -1).take(rows * worth.shape[2] + columns, 1)
    np.maximum(ranks[:DIAGONAL], ranks[DIAGONAL], out=ranks[:DIAGONAL])
    if direct:
        ranks[DIAGONAL] = ranks[:DIAGONAL].min(0)
        weaker = np.where(ranks[ACROSS] < ranks[DOWN], ACROSS, DOWN)
        ranks[weaker, np.arange(len(rows))] = -np.inf
    return ranks


def _least(ranks: Planes, count: int) -> np.float32:
    """The rank of the last that `count` samples buy, or −inf if there are too few."""
    if not count:
        return np.float32(np.inf)
    allowed = ranks[ranks > -np.inf]
    if len(allowed) < count:
        return np.float32(-np.inf)
    allowed.partition(-count)
    return np.float32(allowed[-count])
