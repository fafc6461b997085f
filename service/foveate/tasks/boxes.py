"""Boxes round targets, found or true: how they overlap, and merging those that mean one target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Corners = NDArray[np.float64]
"""N×4: left, top, right and bottom, in pixels."""

SAME_TARGET = 0.5
"""The intersection over union above which two boxes mean one target."""


@dataclass(frozen=True, slots=True)
class Box:
    """Edges in pixels, from the picture's top left corner: a box round the first pixel is 0,0,1,1.

    `label` is the class's name, or its number as text where it has no name. `class_id` is that
    number, and `text` is what is written in the box. A true box has a `score` of 1.
    """

    left: float
    top: float
    right: float
    bottom: float
    score: float = 1.0
    label: str | None = None
    text: str | None = None
    class_id: int | None = None

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        """0 for a box that is inside out."""
        return max(self.width, 0) * max(self.height, 0)

    def at(self, left: float, top: float, right: float, bottom: float) -> Self:
        """The same target, with other edges."""
        return replace(self, left=left, top=top, right=right, bottom=bottom)

    def moved(self, x: float, y: float) -> Self:
        return self.at(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def scaled(self, x: float, y: float) -> Self:
        return self.at(self.left * x, self.top * y, self.right * x, self.bottom * y)

    def clipped(self, frame: Box) -> Self:
        """The part inside `frame`. If there is none, its `area` is 0."""
        left, top = max(self.left, frame.left), max(self.top, frame.top)
        return self.at(left, top, min(self.right, frame.right), min(self.bottom, frame.bottom))


def corners(boxes: Iterable[Box]) -> Corners:
    return np.array([box.edges for box in boxes], np.float64).reshape(-1, 4)


def overlaps(first: Corners, second: Corners) -> NDArray[np.float64]:
    """The intersection over union of each pair: a row for each of `first`."""
    shared = _intersections(first, second)
    return _share(shared, _areas(first)[:, None] + _areas(second) - shared)


def shares_inside(first: Corners, second: Corners) -> NDArray[np.float64]:
    """The share of each of `first` that lies inside each of `second`: a row for each of `first`."""
    return _share(_intersections(first, second), _areas(first)[:, None])


def merge(boxes: Sequence[Box], overlap: float = SAME_TARGET) -> tuple[Box, ...]:
    """Non-maximum suppression: of the overlapping boxes of a label, the best. Best first."""
    ranked = sorted(boxes, key=lambda box: -box.score)
    edges, labels = corners(ranked), np.array([box.label for box in ranked], object)
    kept, waiting = [], np.arange(len(ranked))
    while len(waiting):
        best, rest = waiting[0], waiting[1:]
        kept.append(ranked[best])
        is_same = overlaps(edges[None, best], edges[rest])[0] > overlap
        waiting = rest[~(is_same & (labels[rest] == labels[best]))]
    return tuple(kept)


def _areas(edges: Corners) -> NDArray[np.float64]:
    return np.asarray((edges[:, 2:] - edges[:, :2]).clip(0).prod(axis=1))


def _intersections(first: Corners, second: Corners) -> NDArray[np.float64]:
    starts = np.maximum(first[:, None, :2], second[:, :2])
    ends = np.minimum(first[:, None, 2:], second[:, 2:])
    return np.asarray((ends - starts).clip(0).prod(axis=2))


def _share(part: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0))
