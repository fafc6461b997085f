"""The default detector: things that differ from the background of a fixed camera.

The coarse background is a running median: each frame moves it a step towards what was seen. A
fovea needs a finer one, so wherever a fovea shows nothing but background, its detail is kept.
Detail is kept apart from the coarse colour, so it stays good while the light changes.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.options import check_range
from foveate.targeting.kalman import Values
from foveate.targeting.video.blobs import find_blobs
from foveate.targeting.video.boxes import Boxes
from foveate.targeting.video.views import View, resized

STEP = 0.25
"""How far a frame moves the background, in grey levels."""

EDGE = 0.5
"""A thing ends where its contrast falls to this share of the peak nearby, however blurred it is."""

GHOSTLY = 1.5
"""A box holds a ghost if the background's edges along its outline are so much the stronger."""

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
        self._started = False
        self._coarse: NDArray[Any]
        self._detail: NDArray[Any]
        self._known: Mask

    def __call__(self, view: View) -> Boxes:
        if not self._started:
            self._coarse = view.coarse.astype(np.float32)
            self._known = np.zeros(view.coarse.shape[:2], bool)
            self._detail = np.zeros(0 if view.fine is None else view.fine.shape, np.float32)
        self._started = True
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
        """A thing that leaves its place in the background leaves a ghost, which has no edges."""
        left, top, right, bottom = (box / view.bin + (-1, -1, 2, 2)).clip(0).astype(int)
        near = np.s_[top:bottom, left:right]
        now, before = view.coarse[near], self._coarse[near]
        differs = contrast[near] > self.threshold
        if _edges(before, differs) <= GHOSTLY * _edges(now.astype(np.float32), differs):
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
