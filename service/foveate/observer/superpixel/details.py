"""Details: what one more read reveals of a block whose mean is known, and which to buy.

A block has three: its left against its right (ACROSS), its top against its bottom (DOWN), and
what then remains of its quarters (DIAGONAL). Each costs one sample. They form a tree: the
diagonal needs the other two, and a quarter's details need the diagonal of the block round it.

Deriving amplifies the samples' error, so from a noisy or shaking camera nothing is derived: a
block's two halves, or its four quarters, are all read in one glimpse. A block then has two
details, of two samples each. The first is ACROSS or DOWN, whichever is worth more. The second,
stored as DIAGONAL, completes the four quarters.

A plan may go on from an earlier one, which left some blocks half split. Their known details are
not bought again, and the quarters that those details give are derived. Without deriving, all four
quarters of such a block are read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Planes, Samples
from foveate.camera.superpixels import BLOCKS, Pattern, Superpixel, Superpixels, grid, tiling
from foveate.light import to_bytes
from foveate.observer.superpixel.canvas import ACROSS, DIAGONAL, DOWN, Canvas

type Worth = Sequence[Planes]
"""For blocks of 8, 4 and 2, each 3 × rows × columns: the log of what each detail is expected to
give the classifier. Only differences matter. −inf forbids a read."""

MOST_NOISE = 3.0
"""Above this noise, in grey levels, deriving a value loses more than reading it costs."""

_QUARTERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]


class Details(NamedTuple):
    """Some blocks of one size, and which of the three details are to be read in each.

    `known` says which of the two straight details have been read before.
    """

    block: int
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    chosen: Mask
    known: Mask
    direct: bool = False


def choose(
    worth: Worth, canvas: Canvas, block: int, count: int, trusted: bool = True, brief: bool = False
) -> Details:
    """Spend `count` samples on the best details of this block size and the finer ones.

    Returns the details of this size alone: the finer ones only claim their share, and are chosen
    again when more is known. No detail ranks above one that it needs, and ties go to the earlier,
    so the choice is always a tree. Nothing is derived from a camera that is not `trusted`.
    A `brief` choice takes one glimpse: of no block does it take just the two straight details.
    """
    first, direct = BLOCKS.index(block), not trusted or canvas.noise > MOST_NOISE
    count = count // 2 if direct else count
    rows, columns = candidates = np.nonzero(canvas.splittable(block))
    known = _known(canvas, block, rows, columns)
    rivals = own = level = _ranks(worth[first], rows, columns, known, direct, brief)
    least = _least(rivals, count)
    for finer, side in zip(worth[first + 1 :], BLOCKS[first + 1 :], strict=False):
        opened = np.flatnonzero(level[DIAGONAL] > least)
        down, across = 2 * np.stack((rows[opened], columns[opened]))[:, None] + _QUARTERS
        inside = (down * side < canvas.height) & (across * side < canvas.width)
        ceiling = np.where(inside, level[DIAGONAL, opened], -np.inf).ravel()
        rows, columns = down.ravel(), across.ravel()
        if side >= canvas.bin:  # blocks that an earlier plan began to split compete too
            old_rows, old_columns = np.nonzero(canvas.splittable(side))
            rows, columns = np.append(rows, old_rows), np.append(columns, old_columns)
            ceiling = np.append(ceiling, np.full(len(old_rows), np.inf, np.float32))
        ranks = _ranks(finer, rows, columns, _known(canvas, side, rows, columns), direct, brief)
        level = np.minimum(ranks, ceiling)
        rivals = np.concatenate((rivals[rivals >= least], level), None)
        least = _least(rivals, count)

    chosen = own > least
    if least > -np.inf:
        chosen.flat[np.flatnonzero(own == least)[: count - np.count_nonzero(rivals > least)]] = True
    if direct:
        chosen &= chosen[DIAGONAL] | ~known.any(0)
    elif brief:  # a tie may have parted a block's DOWN from its DIAGONAL
        chosen[DOWN] &= chosen[DIAGONAL] | ~chosen[ACROSS]
    return Details(block, candidates[0], candidates[1], chosen, known, direct)


def readouts(details: Details, height: int, width: int) -> Iterator[Superpixels]:
    """Read these details in two glimpses at most: a block's left and top halves overlap."""
    block, half = details.block, details.block // 2
    across, down, diagonal = details.chosen
    left, right = (Superpixel(0, x, block, half) for x in (0, half))
    top, bottom = (Superpixel(y, 0, half, block) for y in (0, half))
    quarters = tiling(half, block)
    first = (across | diagonal).view(np.uint8) + 2 * ((down & ~across) | diagonal).view(np.uint8)
    second = (across & down & ~diagonal).view(np.uint8)
    glimpses: list[tuple[tuple[Pattern, ...], NDArray[np.uint8]]]
    if details.direct:
        glimpses = [(((left, right), (top, bottom), quarters), first)]
    else:
        resumed = diagonal * (details.known[ACROSS] + 2 * details.known[DOWN].view(np.uint8))
        remainders = _remainders(block) if resumed.any() else ()
        glimpses = [
            (((left,), (top,), quarters[:3], *remainders), first + resumed),
            (((top,),), second),
        ]
    for patterns, numbers in glimpses:
        if numbers.any():
            choice = np.zeros(grid(height, width, block), np.uint8)
            choice[details.rows, details.columns] = numbers
            yield Superpixels(height, width, block, patterns, choice)


def completed(
    canvas: Canvas, readout: Superpixels, samples: Samples
) -> tuple[Superpixels, Samples]:
    """A glimpse that finishes half-split blocks, as if it had read three quarters of each.

    Given one quarter, the canvas would spread its difference over the whole block, and change the
    known halves. A half's mean is kept when its other quarter moves by as much the other way.
    """
    block, remainders = readout.block, _remainders(readout.block)
    if readout.patterns[3:] != remainders:
        return readout, samples
    three, means, parts = tiling(block // 2, block)[:3], canvas.at(block // 2), []
    decode, encode = canvas.curve.decode, canvas.curve.encode
    for pattern, rows, columns, span in readout.groups:
        part = samples[span]
        if pattern in remainders:
            read = decode(part).reshape(len(rows), -1, 3).swapaxes(0, 1)
            at = 2 * np.stack((rows, columns))[:, None] + _QUARTERS[:, :3]
            expected = np.moveaxis(decode(means[:, *at]), 0, -1)
            quarters = expected - (read[0] - expected[0])
            quarters[[three.index(quarter) for quarter in pattern]] = read
            part = to_bytes(encode(quarters)).swapaxes(0, 1).reshape(-1, 3)
        parts.append(part)
    patterns = tuple(three if pattern in remainders else pattern for pattern in readout.patterns)
    return replace(readout, patterns=patterns), np.concatenate([samples[:0], *parts])


def _remainders(block: int) -> tuple[Pattern, ...]:
    """The quarters that finish a block whose ACROSS, whose DOWN, or both are known."""
    top_left, top_right, bottom_left, _ = tiling(block // 2, block)
    return (top_left, top_right), (top_left, bottom_left), (top_left,)


def _known(canvas: Canvas, block: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Mask:
    """2 × blocks: whether their ACROSS and DOWN have been read."""
    if block <= canvas.bin:
        return np.zeros((2, len(rows)), bool)
    step = block // 2
    return np.asarray(canvas.depth[:DIAGONAL, rows * step, columns * step] > BLOCKS.index(block))


def _ranks(
    worth: Planes,
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    known: Mask,
    direct: bool,
    brief: bool,
) -> Planes:
    """3 × blocks: their worth. ACROSS and DOWN get at least that of DIAGONAL, which needs them."""
    ranks: Planes = worth.reshape(3, -1).take(rows * worth.shape[2] + columns, 1)
    np.maximum(ranks[:DIAGONAL], ranks[DIAGONAL], out=ranks[:DIAGONAL])
    np.copyto(ranks[:DIAGONAL], -np.inf, where=known)
    if direct:
        halved = known.any(0)  # their four quarters cost two details, which go together
        ranks[:, halved] = ranks[:, halved].max(0)
        ranks[DIAGONAL] = ranks[:DIAGONAL].min(0)
        weaker = np.where(ranks[ACROSS] < ranks[DOWN], ACROSS, DOWN)
        ranks[weaker, np.arange(len(rows))] = -np.inf
    elif brief:  # the weaker straight detail and DIAGONAL go together, at their mean worth
        fresh = np.flatnonzero(~known.any(0))
        weaker = np.where(ranks[ACROSS, fresh] < ranks[DOWN, fresh], ACROSS, DOWN)
        pair = (ranks[weaker, fresh] + ranks[DIAGONAL, fresh]) / 2
        ranks[weaker, fresh] = ranks[DIAGONAL, fresh] = pair
    return ranks


def _least(ranks: Planes, count: int) -> np.float32:
    """The rank of the last detail that `count` samples buy, or −inf if there are fewer details."""
    if not count:
        return np.float32(np.inf)
    allowed = ranks[ranks > -np.inf]
    if len(allowed) < count:
        return np.float32(-np.inf)
    allowed.partition(-count)
    return np.float32(float(allowed[-count]))
