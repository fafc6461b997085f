"""Running a convolutional network over a scene of any size, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Stacks = Sequence[NDArray[Any]]
"""Arrays of channels × rows × columns that cover the same cells, each at its own bin."""

# All in cells.
STRIDE = 4
"""A network's input is a multiple of this on each side."""
HALO = 4
"""The context that a tile is given beyond the part that is kept."""
TILE = 72


def tiled(
    network: Callable[[Stacks], Stacks],
    inputs: Stacks,
    rows: int,
    columns: int,
    tile: int = TILE,
    halo: int = HALO,
) -> Stacks:
    """The network's outputs for inputs that cover `rows` × `columns` cells."""
    outputs: Stacks = []
    for (seen_y, kept_y), (seen_x, kept_x) in product(
        *(_spans(count, tile, halo) for count in (rows, columns))
    ):
        shape = _padded(len(seen_y)), _padded(len(seen_x))
        pieces = network([_pad(stack, rows, seen_y, seen_x, shape) for stack in inputs])
        if shape == (rows, columns) == (len(kept_y), len(kept_x)):
            return pieces
        scales = [piece.shape[1] // shape[0] for piece in pieces]
        outputs = outputs or [
            np.empty_like(piece, shape=(len(piece), rows * scale, columns * scale))
            for piece, scale in zip(pieces, scales, strict=True)
        ]
        for output, piece, scale in zip(outputs, pieces, scales, strict=True):
            inner = piece[:, _cut(kept_y, scale, seen_y.start), _cut(kept_x, scale, seen_x.start)]
            output[:, _cut(kept_y, scale), _cut(kept_x, scale)] = inner
    return outputs


def _spans(cells: int, tile: int, halo: int) -> Iterator[tuple[range, range]]:
    """Along one side, the cells that each tile sees and those that it keeps."""
    count = 1 if cells <= tile else -(-cells // (tile - 2 * halo))
    step = _padded(-(-cells // count))
    for start in range(0, cells, step):
        kept = range(start, min(start + step, cells))
        yield range(max(start - halo, 0), min(kept.stop + halo, cells)), kept


def _padded(cells: int) -> int:
    return -(-cells // STRIDE) * STRIDE


def _cut(cells: range, scale: int, origin: int = 0) -> slice:
    return slice((cells.start - origin) * scale, (cells.stop - origin) * scale)


def _pad(
    stack: NDArray[Any], rows: int, y: range, x: range, shape: tuple[int, int]
) -> NDArray[Any]:
    """A tile of the stack, with its last row and column repeated up to `shape` cells."""
    scale = stack.shape[1] // rows
    tile = stack[:, _cut(y, scale), _cut(x, scale)]
    if shape == (len(y), len(x)):
        return tile
    return np.pad(
        tile, ((0, 0), (0, (shape[0] - len(y)) * scale), (0, (shape[1] - len(x)) * scale)), "edge"
    )
