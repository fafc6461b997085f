"""The default detector: things that differ from the background of a fixed camera.

The coarse background is a running median: each frame moves it a step towards what was seen. A
fovea needs a finer one, so wherever a fovea shows nothing but background, its detail is kept.
Detail is kept apart from the coarse colour, so it stays good while the light changes.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.errors import check_range
from foveate.targeting.kalman import Values
from foveate.targeting.video.detection import Boxes, View, resized

STEP = 0.25
"""How far a frame moves the background, in grey levels."""

EDGE = 0.5
"""A thing ends where its contrast falls to this share of the peak nearby, however blurred it is."""

GHOST_RATIO = 1.5
"""A box holds a ghost if the background's edges on its outline are this multiple of the frame's."""

DETAIL_RATE = 0.25
MIN_SHARE = 300 / (768 * 576)

_AROUND = np.ones((3, 3), np.uint8)


class BackgroundSubtraction:
    """A thing differs by `threshold` grey levels in some colour, over `min_area` pixels or more.

    By default `min_area` grows with the scene.
    """

    def __init__(self, threshold: float = 30.0, min_area: float | None = None) -> None:
        check_range("threshold", threshold, 1, 254, "grey levels")
        check_range("min_area", min_area or 0, 0, 1e9, "pixels")
        self.threshold, self.min_area = threshold, min_area
        self._coarse: NDArray[Any] = np.empty(0)
        self._detail: NDArray[Any]
        self._known: Mask

    def __call__(self, view: View) -> Boxes:
        if not self._coarse.size:
            self._coarse = view.coarse.astype(np.float32)
            self._known = np.zeros(view.coarse.shape[:2], bool)
            self._detail = np.zeros(0 if view.fine is None else view.fine.shape, np.float32)
        change = view.coarse - self._coarse
        contrast = _contrast(change)
        if view.fine is None or view.foveae is None:
            excess = self._excess(contrast)
        else:
            excess = self._sharpened(view, view.fine, view.foveae, contrast)
        self._coarse += change.clip(-STEP, STEP, out=change)
        least = max(round(MIN_SHARE * view.height * view.width), 16)
        min_area = least if self.min_area is None else self.min_area
        boxes = find_blobs(view.enlarged(excess) > 0, min_area)
        return boxes[[not self._absorbed_ghost(view, contrast, box) for box in boxes]]

    def _excess(self, contrast: NDArray[Any]) -> NDArray[Any]:
        """How far the contrast passes both the threshold and the level of a thing's edge."""
        edge = cv2.dilate(contrast, _AROUND) * np.float32(EDGE)
        return np.asarray(contrast - np.maximum(edge, self.threshold))

    def _sharpened(
        self, view: View, fine: NDArray[Any], foveae: Mask, contrast: NDArray[Any]
    ) -> NDArray[Any]:
        """The excess on the fine grid, from the foveae wherever their background is known."""

        def grown(layer: NDArray[Any]) -> NDArray[Any]:
            return resized(layer, fine.shape[0], fine.shape[1], cv2.INTER_NEAREST)

        sharp = self._excess(_contrast(fine - grown(self._coarse) - self._detail))
        trusted = grown((foveae & self._known).view(np.uint8))
        blended = np.where(trusted, sharp, resized(self._excess(contrast), *sharp.shape))
        busy = cv2.dilate((contrast > self.threshold / 2).view(np.uint8), _AROUND)
        quiet = foveae & (busy == 0)
        detail = np.subtract(fine, grown(view.coarse), dtype=np.float32)
        for cells, rate in ((quiet & self._known, DETAIL_RATE), (quiet & ~self._known, 1)):
            cv2.accumulateWeighted(detail, self._detail, rate, grown(cells.view(np.uint8)))
        self._known |= quiet
        return blended

    def _absorbed_ghost(self, view: View, contrast: NDArray[Any], box: Values) -> bool:
        """Whether the box holds a ghost, which is then copied into the background.

        A ghost is the place that a still thing has left. It has no edges in the frame.
        """
        left, top, right, bottom = (box / view.bin + (-1, -1, 2, 2)).clip(0).astype(int)
        near = np.s_[top:bottom, left:right]
        now, before = view.coarse[near], self._coarse[near]
        differs = contrast[near] > self.threshold
        if _edges(before, differs) <= GHOST_RATIO * _edges(now.astype(np.float32), differs):
            return False
        before[:] = now
        return True


def _edges(picture: NDArray[Any], inside: Mask) -> float:
    """The sum of a picture's steps across an outline."""
    steps = (np.diff(picture, axis=axis)[np.diff(inside, axis=axis)] for axis in (0, 1))
    return sum(float(np.abs(step).sum()) for step in steps)


def _contrast(change: NDArray[Any]) -> NDArray[Any]:
    """The largest change in any colour, in whole grey levels."""
    red, green, blue = cv2.split(cv2.convertScaleAbs(change))
    return np.asarray(np.maximum(np.maximum(red, green), blue))


SPECK = np.ones((3, 3), np.uint8)
"""Anything thinner than this is dropped."""

GAP = np.ones((9, 3), np.uint8)
"""Parts with no more than this between them are one blob."""

WAIST = 0.5
"""A blob is cut in two at a column that holds under this share of the peaks on each side."""


def find_blobs(changed: Mask, min_area: float) -> Boxes:
    """One box for each thing in a mask of what has changed."""
    opened = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, SPECK)
    joined = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, GAP)
    boxes = []
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) < min_area:
            continue
        left, top, width, height = cv2.boundingRect(outline)
        blob = np.zeros((height, width), np.uint8)
        cv2.drawContours(blob, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        blob[joined[top : top + height, left : left + width] == 0] = 0
        for start, stop in _parts(blob.sum(0, float), 0, min_area):
            x, y, across, down = cv2.boundingRect(blob[:, start:stop])
            boxes.append((left + start + x, top + y, left + start + x + across, top + y + down))
    return np.array(boxes, float).reshape(-1, 4)


def _parts(columns: Values, start: int, min_area: float) -> Iterator[tuple[int, int]]:
    """The spans of a blob's columns, cut at each waist that leaves `min_area` on both sides."""
    peaks = np.minimum(np.maximum.accumulate(columns), np.maximum.accumulate(columns[::-1])[::-1])
    before = columns.cumsum()
    roomy = np.minimum(before, before[-1] - before) >= min_area
    depth = np.where(roomy, columns / peaks.clip(1), 1)
    if depth.min() >= WAIST or not (cut := int(depth.argmin())):
        yield start, start + len(columns)
    else:
        yield from _parts(columns[:cut], start, min_area)
        yield from _parts(columns[cut:], start + cut, min_area)
