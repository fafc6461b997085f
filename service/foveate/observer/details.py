"""Details: what one more read reveals of a block whose mean is known, and which to buy.

A block has three: its left against its right (ACROSS), its top against its bottom (DOWN), and
what then remains of its quarters (DIAGONAL). Each costs one sample. They form a tree: the
diagonal needs the other two, and a quarter's details need the diagonal of the block round it.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

import numpy as np

from foveate.arrays import Mask, Planes
from foveate.camera.patterns import BLOCKS, Superpixel, tiling
from foveate.camera.superpixels import Superpixels
from foveate.observer.canvas import DIAGONAL, Canvas
from foveate.observer.pyramid import grow

Worth: TypeAlias = Sequence[Planes]
"""For blocks of 8, 4 and 2, each 3 × rows × columns: the log of what each detail is expected to
give the classifier. Only differences matter. −inf forbids a read."""

_NEVER, _FREE = np.float32(-np.inf), np.float32(np.inf)


def choose(worth: Worth, canvas: Canvas, block: int, count: int) -> Mask:
    """Spend `count` samples on the best details of this block size and the finer ones.

    Returns the chosen details of this size alone: the finer ones only claim their share, and are
    chosen again when more is known.
    """
    first = BLOCKS.index(block)
    flat = np.concatenate(worth[first:], None)
    spans = pairwise(accumulate((level.size for level in worth[first:]), initial=0))
    levels = [flat[a:b].reshape(w.shape) for (a, b), w in zip(spans, worth[first:], strict=True)]

    for level, side in zip(levels, BLOCKS[first:], strict=True):
        level[:, -(-canvas.height // side) :] = level[..., -(-canvas.width // side) :] = _NEVER

    # No detail may rank above one that it needs. Ties go to the first, so a choice is a tree.
    ceiling = np.where(canvas.quartered(2 * block), _FREE, _NEVER) if first else None
    for level, side in zip(levels, BLOCKS[first:], strict=True):
        np.maximum(level[:DIAGONAL], level[DIAGONAL], out=level[:DIAGONAL])
        if ceiling is not None:
            np.minimum(level, grow(ceiling), out=level)
        ceiling = level[DIAGONAL]
        if (known := canvas.quartered(side)).any():
            ceiling = np.where(known, _FREE, ceiling)
            np.copyto(level, _NEVER, where=known)

    count = min(count, flat.size)
    least = np.partition(flat, -count)[-count]
    chosen: Mask = levels[0] > least
    if least > _NEVER:
        chosen.flat[
            np.flatnonzero(levels[0] == least)[: count - np.count_nonzero(flat > least)]
        ] = True
    return chosen


def readouts(chosen: Mask, height: int, width: int, block: int) -> Iterator[Superpixels]:
    """Read these details in two glimpses at most: a block's left and top halves overlap."""
    across, down, diagonal = chosen
    half = block // 2
    left, top = (Superpixel(0, 0, block, half),), (Superpixel(0, 0, half, block),)
    three_quarters = tiling(half, block)[:3]
    first = across.view(np.uint8) + 2 * ((down & ~across) | diagonal).view(np.uint8)
    second = (across & down & ~diagonal).view(np.uint8)
    for patterns, choice in (((left, top, three_quarters), first), ((top,), second)):
        if choice.any():
            yield Superpixels(height, width, block, patterns, choice)
