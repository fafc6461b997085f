"""Masks of cells, and the boxes that hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask

type Box = tuple[slice, slice]
"""Rows and columns of cells."""

BOX_COST = 60
"""What one more run of a network costs, as an area in cells."""


def dilate(mask: Mask) -> Mask:
    """The cells, and their eight neighbours."""
    for _ in range(2):
        wider = mask.copy()
        wider[1:] |= mask[:-1]
        wider[:-1] |= mask[1:]
        mask = wider.T
    return mask


def best(scores: NDArray[Any], among: Mask, count: int) -> Mask:
    """The `count` cells of `among` that score highest, or all of them if there are fewer."""
    chosen = np.zeros_like(among)
    if count > 0:
        candidates = np.flatnonzero(among)
        chosen.flat[candidates[np.argsort(-scores[among], kind="stable")[:count]]] = True
    return chosen


def boxes(mask: Mask) -> list[Box]:
    """Boxes that hold the cells, with a cell's margin, and little else. They may overlap."""
    return list(_boxes(np.argwhere(mask), np.array(mask.shape))) if mask.any() else []


def _boxes(cells: NDArray[np.intp], shape: NDArray[np.intp]) -> Iterator[Box]:
    """Split at the row or column that gives the smallest boxes, while that saves over BOX_COST."""
    least, halves = _areas(cells)[-1] - BOX_COST, None
    for axis in range(2 if len(cells) > 1 else 0):
        ordered = cells[np.argsort(cells[:, axis], kind="stable")]
        areas = _areas(ordered)[:-1] + _areas(ordered[::-1])[-2::-1]
        if areas.min() < least:
            least, halves = areas.min(), np.split(ordered, [areas.argmin() + 1])
    if halves:
        for half in halves:
            yield from _boxes(half, shape)
    else:
        (top, left), (bottom, right) = (
            np.maximum(cells.min(0) - 1, 0),
            np.minimum(cells.max(0) + 2, shape),
        )
        yield slice(int(top), int(bottom)), slice(int(left), int(right))


def _areas(cells: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each n, the area of the box round the first n cells, with its margin."""
    sides = np.maximum.accumulate(cells) - np.minimum.accumulate(cells) + 3
    return np.asarray(sides[:, 0] * sides[:, 1])


def scaled(box: Box, scale: int) -> Box:
    """The box on a grid that has `scale` places to a cell's side."""
    rows, columns = (slice(side.start * scale, side.stop * scale) for side in box)
    return rows, columns
