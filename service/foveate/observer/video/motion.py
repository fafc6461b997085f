"""Motion from a remembered picture to new samples, by the method of Lucas and Kanade.

The picture is sharp and the samples are binned. So the picture is binned at each trial shift, as
the camera would have binned it, and the shift is refined until the two agree.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from foveate.camera.superpixels import CELL
from foveate.light import Floats
from foveate.observer.video.layers import COLOUR_SIDE, Layers
from foveate.observer.video.planning import Depth
from foveate.observer.video.readings import Reading

type Flow = Floats
"""Rows × columns × 2: where each place's content was a frame ago, as x and y in pixels from it."""

DAMPING = 1e-4
"""A squared difference between neighbouring bins. Flatter places take their neighbours' flow."""
TEXTURE, TREMOR, QUORUM = 0.012, 0.15, 0.3
"""A camera is fixed if, of the cells with this contrast, this flow in pixels holds this share."""
NEIGHBOUR = 4
"""Each cell also tries the flows of the four cells that lie this far from it."""
WINDOW = 1.2
"""The standard deviation, in bins, of the window to which a coarse flow is fitted."""
_PAIR = np.full(2, 0.5, np.float32)


class Motion(NamedTuple):
    flow: Flow
    correction: Floats
    """For each cell, how far the finer samples moved the flow that the cells' means gave."""
    fixed: bool
    """Whether the camera stood still."""


def find_motion(grey: Floats, reading: Reading, last: Flow) -> Motion:
    """From the `grey` of the last picture, and the flow that led to it."""
    olds, news = [_halved(np.square(grey))], [reading.quarters]
    for _ in range(3):
        olds.append(_halved(olds[-1]))
        news.append(_halved(news[-1]))
    fine, cells, coarse, coarsest = (_Level(olds[n], news[n], CELL // 2 << n) for n in range(4))
    none, last = np.zeros_like(last), carried(last, last)

    flow = coarsest.refined(coarsest.fitted(none), 3)
    flow = coarse.fitted(coarsest.refined(coarsest.refined(flow)))
    flow = cells.fitted(coarse.refined(coarse.best(flow, coarse.fitted(last))))
    flow = rough = cells.refined(cells.best(flow, last, none, *_neighbours(flow)), 0.7)
    for window in (0.9, 0.6):
        terms = _halved(fine.terms(fine.fitted(flow), reading.depth))
        flow = _solved(blurred(terms, window), flow, fine.side)
    return Motion(flow, length(flow - rough), _is_fixed(flow, cells.new))


def carried(values: Floats, flow: Flow) -> Floats:
    """Rows × columns × values, one for each cell, moved along the flow."""
    return _sampled(values, sources(flow))


def moved(layers: Layers, flow: Flow) -> Layers:
    """The picture, moved along the flow. Bilinear sampling would blur it from frame to frame."""
    # One more cell on each side, since resizing holds the outermost centres' values to the edge.
    wide: Flow = np.asarray(cv2.copyMakeBorder(flow, 1, 1, 1, 1, cv2.BORDER_REPLICATE))
    centres = sources(wide) - 0.5

    def layer(values: Floats, side: int, how: int) -> Floats:
        places: Floats = np.asarray(cv2.resize(side * centres - 0.5, None, fx=side, fy=side))
        return _sampled(values, places[side:-side, side:-side], how)

    grey = layer(layers.grey, CELL, cv2.INTER_CUBIC)
    return Layers(grey, layer(layers.colour, COLOUR_SIDE, cv2.INTER_LINEAR))


def sources(flow: Flow) -> Floats:
    """The column and the row from which each cell came."""
    return flow / CELL + _places(*flow.shape[:2])


def inside(flow: Flow) -> Floats:
    """For each cell, the share of it that was in the frame before."""
    frame = np.ones(flow.shape[:2], np.float32)
    return _sampled(frame, sources(flow), border=cv2.BORDER_CONSTANT)


def length(flow: Flow) -> Floats:
    """The longer of its two sides."""
    return np.maximum(np.abs(flow[..., 0]), np.abs(flow[..., 1]))


def blurred(values: Floats, sigma: float) -> Floats:
    side = 2 * round(2 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(values, (side, side), sigma))


class _Level:
    """The remembered picture and the new samples, in bins of `side` pixels.

    `old` is grey light in bins of half that side, and `new` is the same in bins of that side. The
    old bins are kept at every such half step.
    """

    def __init__(self, old: Floats, new: Floats, side: int) -> None:
        self.new, self.side = np.sqrt(new), side
        light = cv2.sepFilter2D(old, -1, _PAIR, _PAIR, borderType=cv2.BORDER_REPLICATE)
        self._means: Floats = np.sqrt(np.asarray(light))
        slopes = (cv2.Sobel(self._means, -1, x, 1 - x, ksize=1, scale=1 / side) for x in (1, 0))
        self._old: Floats = np.asarray(cv2.merge([self._means, *slopes, np.ones_like(old)]))
        self._centres = 2 * _places(*new.shape) + 1

    def fitted(self, flow: Flow) -> Flow:
        return np.asarray(cv2.resize(flow, self.new.shape[::-1]))

    def best(self, flow: Flow, *others: Flow) -> Flow:
        """At each place, the flow that fits best."""
        flow, least = flow.copy(), self._cost(flow)
        for other in others:
            cost = self._cost(other)
            cv2.copyTo(other, (cost < least).view(np.uint8), flow)
            least = np.minimum(cost, least)
        return flow

    def refined(self, flow: Flow, window: float = WINDOW) -> Flow:
        return _solved(blurred(self.terms(flow), window), flow, self.side)

    def terms(self, flow: Flow, depth: Depth | None = None) -> Floats:
        """The five terms of each bin's normal equations, for its whole flow and not for a step.

        Summing these over a window fits one flow to it, which also smooths the flow that it had.
        The quarters of cells need the `depth`, since some were read together.
        """
        old = _sampled(self._old, self._sources(flow), border=cv2.BORDER_CONSTANT)
        means, across, down, seen = _planes(old)
        if depth is not None:
            light, across, down, seen = _binned(depth, np.square(means), across, down, seen)
            means = np.sqrt(light)
        target = self.new - means + across * flow[..., 0] + down * flow[..., 1]
        x, y = across * (within := seen > 0.999), down * within
        return np.asarray(cv2.merge([x * across, x * down, y * down, x * target, y * target]))

    def _sources(self, flow: Flow) -> Floats:
        return flow * (2 / self.side) + self._centres

    def _cost(self, flow: Flow) -> Floats:
        return blurred(np.abs(self.new - _sampled(self._means, self._sources(flow))), WINDOW)


def _binned(depth: Depth, *quarters: Floats) -> tuple[Floats, ...]:
    """Each quarter becomes the mean of those that were read with it."""
    down, across = (depth == 0).view(np.uint8).repeat(2, 2)
    for values in quarters:
        upper, lower = values[::2], values[1::2]
        means = (upper + lower) / 2
        for half in (upper, lower):
            cv2.copyTo(means, down, half)
        means = (values[:, ::2] + values[:, 1::2]) / 2
        cv2.copyTo(cv2.merge([means, means]).reshape(values.shape), across.repeat(2, 0), values)
    return quarters


def _solved(terms: Floats, flow: Flow, side: int) -> Flow:
    """The flow that solves the equations, no further than one bin from its neighbours' `flow`."""
    xx, xy, yy, x, y = _planes(terms)
    near, damping = np.asarray(cv2.blur(flow, (3, 3))), DAMPING / side**2
    xx, yy = xx + damping, yy + damping
    x, y = x + damping * near[..., 0], y + damping * near[..., 1]
    determinant = np.maximum(xx * yy - xy * xy, damping**2)
    found = cv2.merge([(yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant])
    return np.asarray(near + (found - near).clip(-side, side))


def _neighbours(flow: Flow) -> list[Flow]:
    n = NEIGHBOUR
    wide: Flow = np.asarray(cv2.copyMakeBorder(flow, n, n, n, n, cv2.BORDER_REPLICATE))
    tall, long = wide[:, n:-n], wide[n:-n]
    return [tall[: -2 * n], tall[2 * n :], long[:, : -2 * n], long[:, 2 * n :]]


def _is_fixed(flow: Flow, means: Floats) -> bool:
    """Whether enough of the cells whose `means` stand out have hardly moved."""
    textured = np.abs(means - cv2.blur(means, (3, 3))) > TEXTURE
    return bool((textured & (length(flow) < TREMOR)).sum() >= QUORUM * textured.sum())


def _halved(values: Floats) -> Floats:
    """Means of 2×2. An odd side is first made even."""
    down, across = (side % 2 for side in values.shape[:2])
    if down or across:
        values = np.asarray(cv2.copyMakeBorder(values, 0, down, 0, across, cv2.BORDER_REPLICATE))
    return np.asarray(cv2.resize(values, None, fx=0.5, fy=0.5))


def _planes(values: Floats) -> list[Floats]:
    return [np.asarray(plane) for plane in cv2.split(values)]


def _sampled(
    values: Floats, places: Floats, how: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> Floats:
    return np.asarray(cv2.remap(values, places, None, how, borderMode=border))


@lru_cache(maxsize=12)
def _places(rows: int, columns: int) -> Floats:
    """Rows × columns × 2: each place's own x and y."""
    return np.dstack(list(np.indices((rows, columns), np.float32)[::-1]))
