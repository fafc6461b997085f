"""Masks of cells, and the boxes that hold them."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from foveate.arrays import Mask

Box: TypeAlias = tuple[slice, slice]
"""Rows and columns of cells."""


def dilate(mask: Mask) -> Mask:
    """The cells, and their eight neighbours."""
    for _ in range(2):
        wider = mask.copy()
        wider[1:] |= mask[:-1]
        wider[:-1] |= mask[1:]
        mask = wider.T
    return mask


def boxes(mask: Mask, within: Box | None = None) -> Iterator[Box]:
    """Disjoint boxes round the cells, found by cutting along empty rows and columns."""
    rows, columns = within = within or (slice(0, mask.shape[0]), slice(0, mask.shape[1]))
    for y in _runs(mask[within].any(1), rows.start):
        for x in _runs(mask[y, columns].any(0), columns.start):
            yield from [within] if (y, x) == within else boxes(mask, (y, x))


def scaled(box: Box, scale: int) -> Box:
    """The box on a grid that has `scale` places to a cell's side."""
    rows, columns = (slice(side.start * scale, side.stop * scale) for side in box)
    return rows, columns


def _runs(occupied: ArrayLike, origin: int) -> list[slice]:
    edges = (np.flatnonzero(np.diff(occupied, prepend=False, append=False)) + origin).tolist()
    return [slice(*run) for run in zip(edges[::2], edges[1::2], strict=True)]
