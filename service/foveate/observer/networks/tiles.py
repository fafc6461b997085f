"""Running a convolutional network over a scene of any size, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.cores import on_free_cores

type Stacks = Sequence[NDArray[Any]]
"""Arrays of channels × rows × columns that cover the same cells, each at its own bin."""
type Network = Callable[[Stacks], Stacks]

# All in cells.
STRIDE = 4
"""A network's input is a multiple of this on each side."""
HALO = 4
"""The context that a tile is given beyond the part that is kept."""
TILE = 72


class Shortcut(NamedTuple):
    """What can stand in for the network, and the cells in which it cannot."""

    network: Network
    needed: Callable[[], Mask]


class _Span(NamedTuple):
    """Along one side, the cells that a tile sees and those that it keeps."""

    seen: range
    kept: range

    def within(self, seen: range) -> _Span:
        return _Span(seen, range(max(self.kept.start, seen.start), min(self.kept.stop, seen.stop)))


type _Tile = tuple[Network, _Span, _Span]


def tiled(
    network: Network,
    inputs: Stacks,
    rows: int,
    columns: int,
    tile: int = TILE,
    halo: int = HALO,
    shortcut: Shortcut | None = None,
) -> Stacks:
    """The network's outputs for inputs that cover `rows` × `columns` cells.

    They do not depend on the number of threads. A scene of one tile takes no `shortcut`.
    """

    def run(part: _Tile) -> Stacks:
        function, y, x = part
        return function([_pad(stack, rows, y.seen, x.seen) for stack in inputs])

    spans = product(*(_spans(count, tile, halo) for count in (rows, columns)))
    tiles: list[_Tile] = [(network, y, x) for y, x in spans]
    if len(tiles) == 1 and rows % STRIDE == columns % STRIDE == 0:
        return run(tiles[0])
    if len(tiles) > 1 and shortcut:
        tiles = list(_shortened(tiles, shortcut))
    outputs: Stacks = []
    with closing(on_free_cores(run, tiles)) as results:
        for (_, y, x), pieces in zip(tiles, results, strict=True):
            scales = [piece.shape[1] // _padded(len(y.seen)) for piece in pieces]
            outputs = outputs or [
                np.empty_like(piece, shape=(len(piece), rows * scale, columns * scale))
                for piece, scale in zip(pieces, scales, strict=True)
            ]
            for output, piece, n in zip(outputs, pieces, scales, strict=True):
                inner = piece[:, _cut(y.kept, n, y.seen.start), _cut(x.kept, n, x.seen.start)]
                output[:, _cut(y.kept, n), _cut(x.kept, n)] = inner
    return outputs


def _shortened(tiles: Iterable[_Tile], shortcut: Shortcut) -> Iterator[_Tile]:
    """Each tile, cut down to the boxes that need the network. The shortcut goes under them."""
    needed = shortcut.needed()
    for network, y, x in tiles:
        if (boxes := list(_boxes(needed, y.seen, x.seen))) != [(y.seen, x.seen)]:
            yield shortcut.network, y.within(y.kept), x.within(x.kept)
        for rows, columns in boxes:
            if (down := y.within(rows)).kept and (across := x.within(columns)).kept:
                yield network, down, across


def _boxes(needed: Mask, y: range, x: range) -> Iterator[tuple[range, range]]:
    """Boxes that hold the `needed` cells of this one. It is cut wherever a whole line is free."""
    part = needed[_cut(y, 1), _cut(x, 1)]
    boxes = list(product(_runs(part.any(1), y), _runs(part.any(0), x)))
    if boxes == [(y, x)]:
        yield y, x
    else:
        for box in boxes:
            yield from _boxes(needed, *box)


def _runs(needed: Mask, cells: range) -> list[range]:
    """The runs of whole strides that hold a `needed` cell."""
    strides = np.logical_or.reduceat(needed, range(0, len(cells), STRIDE))
    ends = STRIDE * np.flatnonzero(np.diff(strides, prepend=False, append=False))
    return [cells[start:stop] for start, stop in ends.reshape(-1, 2).tolist()]


def _spans(cells: int, tile: int, halo: int) -> Iterator[_Span]:
    count = 1 if cells <= tile else -(-cells // (tile - 2 * halo))
    step = _padded(-(-cells // count))
    for start in range(0, cells, step):
        kept = range(start, min(start + step, cells))
        yield _Span(range(max(start - halo, 0), min(kept.stop + halo, cells)), kept)


def _padded(cells: int) -> int:
    return -(-cells // STRIDE) * STRIDE


def _cut(cells: range, scale: int, origin: int = 0) -> slice:
    return slice((cells.start - origin) * scale, (cells.stop - origin) * scale)


def _pad(stack: NDArray[Any], rows: int, y: range, x: range) -> NDArray[Any]:
    """A tile of the stack, with its last row and column repeated up to the stride."""
    scale = stack.shape[1] // rows
    tile = stack[:, _cut(y, scale), _cut(x, scale)]
    down, across = (-len(cells) % STRIDE * scale for cells in (y, x))
    return np.pad(tile, ((0, 0), (0, down), (0, across)), "edge") if down or across else tile
