"""The default detector: things that differ from the background of a fixed camera.

The first frame is no background, since things stand in it. A cell's colour becomes background only
once the cell has been at rest, and until then a thing is found there by its motion alone. From then
on the background is a running median, scaled as the camera's exposure changes.

A fovea needs a finer background, so wherever a fovea shows nothing else, its detail is kept.
Detail is kept apart from the cell's colour, so it stays good while the light changes.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.errors import check_range
from foveate.targeting.video.blobs import find_blobs
from foveate.targeting.video.detection import Boxes, View, by_cell, resized
from foveate.targeting.video.motion import CameraMotion

type Layer = NDArray[Any]
"""Grey levels as float32, one or three for each cell or bin."""

STEP = 0.25
"""How far a frame moves the background, in grey levels."""

EDGE = 0.5
"""A thing ends where its contrast falls to this share of the peak nearby, however blurred it is."""

DARK = 0.3
"""On black, this share of a difference on mid-grey counts as much. Dark clothes differ little from
a dark wall, and faint shadows differ much from a bright floor."""

MOTION = 0.4
"""A cell moves if it differs from its recent colour by this share of the threshold."""

REST = 3
"""The frames of rest after which a cell's colour is trusted."""

OUTLAST, LONGEST_REST = 3, 300
"""A new colour takes over once it has rested this many times as long as the background had.
The background's rest counts up to a limit, so a parked car does become background."""

GHOST_RATIO = 1.5
"""A patch is a ghost if the background's edges on its outline are this multiple of the frame's."""

NOISE = 8
"""The threshold is at least this multiple of the lower quartile of change between frames."""

DETAIL_RATE = 0.25
MIN_SHARE = 300 / (768 * 576)

_AROUND = np.ones((3, 3), np.uint8)
_NEIGHBOURS = (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])


class BackgroundSubtraction:
    """A thing differs by `threshold` grey levels in some colour, over `min_area` pixels or more.

    The threshold is that on mid-grey, and rises with noise. By default `min_area` grows with
    the scene. A camera that keeps moving raises `ImageError`.
    """

    def __init__(self, threshold: float = 30.0, min_area: float | None = None) -> None:
        check_range("threshold", threshold, 1, 254, "grey levels")
        check_range("min_area", min_area or 0, 0, 1e9, "pixels")
        self.threshold, self.min_area = threshold, min_area
        self._camera = CameraMotion()
        self._background: Background | None = None

    def __call__(self, view: View) -> Boxes:
        if self._camera.has_moved(view.coarse) or self._background is None:
            self._background = Background(view, self.threshold)
            return np.empty((0, 4))
        changed = self._background.changed(view, self._camera.shake)
        if self._camera.moving:
            return np.empty((0, 4))
        return find_blobs(changed, least_area(view) if self.min_area is None else self.min_area)


def least_area(view: View) -> int:
    """The area of the smallest thing, in pixels."""
    return max(round(MIN_SHARE * view.height * view.width), 16)


class Background:
    """What each cell looks like with nothing in front of it."""

    def __init__(self, view: View, threshold: float) -> None:
        self._threshold = self._least_threshold = threshold
        self._reach = 2 * max(round(len(view.coarse) / 32), 1) + 1
        """The side of a cell's neighbourhood, in cells. Things grow with the scene."""
        self._colour: Layer = view.coarse.astype(np.float32)
        self._last, self._recent = self._colour.copy(), self._colour.copy()
        self._rest, self._new_rest = np.zeros((2, *view.foveae.shape), np.int32)
        """The frames for which each cell has rested in its background's colour, and in another."""
        self._detail = by_cell(np.zeros(view.fine.shape, np.float32), view.foveae).copy()
        self._has_detail = np.zeros(view.foveae.shape, bool)

    def changed(self, view: View, shake: float) -> Mask:
        """Learn from a frame, and mark the scene's pixels that are not background.

        A `shake` of the camera, in cells, excuses changes at the picture's edges.
        """
        now: Layer = view.coarse.astype(np.float32)
        self._match_exposure(now)
        slack = shake * _contrast(cv2.dilate(now, _AROUND), cv2.erode(now, _AROUND)) if shake else 0
        moving = self._moving(now, slack)
        contrast = self._learn(now, moving, slack)
        unknown = self._rest < REST
        # The front and back edges of a plain thing would count as two, so thin motion does not.
        solid = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, _AROUND)
        contrast[unknown] = (solid * contrast.clip(2 * self._threshold))[unknown]
        excess = self._excess(contrast)
        if view.foveae.any() and not shake:
            excess = self._sharpened(view, excess, contrast, unknown)
        self._colour += (now - self._colour).clip(-STEP, STEP)
        return np.asarray(view.enlarged(excess) > 0)

    def _match_exposure(self, now: Layer) -> None:
        """Most cells show background, so their median ratio to it is the change of exposure."""
        ratios = (now[::3, ::3] + 8) / (self._colour[::3, ::3] + 8)  # 8 steadies it near black
        gain = np.median(ratios.reshape(-1, 3), 0)
        for layer in (self._colour, self._last, self._recent):
            layer[:] = (layer + 8) * gain - 8

    def _moving(self, now: Layer, slack: Layer | int) -> Mask:
        """The cells of moving things. A plain coat changes only at its outline, which is filled.

        The recent colour shows slow things, and the last frame clears the trail of quick ones.
        """
        step = _contrast(now, self._last)
        self._threshold = max(self._least_threshold, NOISE * float(np.quantile(step[::3], 0.25)))
        change = np.minimum(_contrast(now, self._recent), 2 * step)
        self._last, self._recent = now, (self._recent + now) / 2
        outlines = (change - 2 * slack > MOTION * self._threshold).view(np.uint8)
        upright = np.ones((self._reach, 1), np.uint8)  # neighbours side by side stay apart
        filled = cv2.morphologyEx(outlines, cv2.MORPH_CLOSE, upright)
        found = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return np.asarray(cv2.drawContours(filled, found, -1, 1, cv2.FILLED) > 0)

    def _learn(self, now: Layer, moving: Mask, slack: Layer | int) -> Layer:
        """Take into the background what has shown itself to belong, and give what differs then."""
        resting = cv2.dilate(moving.view(np.uint8), np.ones((self._reach,) * 2, np.uint8)) == 0
        contrast = _contrast(now, self._colour) - slack
        differs = contrast > self._threshold / 2
        self._rest = np.minimum(self._rest + (resting & ~differs), LONGEST_REST)
        self._new_rest = np.where(differs & ~moving, self._new_rest + resting, 0)
        taken = ((self._rest < REST) & ~moving) | (self._new_rest > OUTLAST * self._rest)
        taken |= self._ghosts(now, contrast > self._threshold, moving)
        self._colour[taken], contrast[taken] = now[taken], 0
        renewed = taken & differs
        self._rest[renewed], self._new_rest[renewed] = self._new_rest[renewed], 0
        self._has_detail &= ~taken
        return contrast

    def _ghosts(self, now: Layer, differs: Mask, moving: Mask) -> Mask:
        """Places that a still thing has left. Their outlines are edges in the background only."""
        patches: Mask = differs & (self._new_rest >= REST)
        if not patches.any():
            return patches
        count, found = cv2.connectedComponents(patches.view(np.uint8))
        labels = np.asarray(found, np.int32)
        outside, edges = ~differs & ~moving, np.zeros((2, count))
        for inner, outer in (*_NEIGHBOURS, *(pair[::-1] for pair in _NEIGHBOURS)):
            outline = patches[inner] & outside[outer]
            for total, picture in zip(edges, (now, self._colour), strict=True):
                steps = np.abs(picture[inner][outline] - picture[outer][outline]).sum(1)
                total += np.bincount(labels[inner][outline], steps, count)
        return np.asarray((edges[1] > GHOST_RATIO * edges[0])[labels])

    def _excess(self, contrast: Layer) -> Layer:
        """How far the contrast passes both the threshold and the level of a thing's edge."""
        return np.asarray(contrast - (EDGE * cv2.dilate(contrast, _AROUND)).clip(self._threshold))

    def _sharpened(self, view: View, excess: Layer, contrast: Layer, unknown: Mask) -> Layer:
        """The excess on the fine grid, from the foveae wherever their background is known."""
        busy = cv2.dilate((contrast > self._threshold / 2).view(np.uint8), _AROUND) > 0
        known, bins = view.foveae & ~unknown, by_cell(view.fine, view.foveae)
        blended, sharp = (resized(layer, *view.fine.shape[:2]) for layer in (excess, contrast))
        if (trusted := known & self._has_detail).any():
            expected = self._colour[trusted][:, None, None] + self._detail[trusted]
            by_cell(sharp, trusted)[trusted] = _contrast(bins[trusted].astype(np.float32), expected)
            by_cell(blended, trusted)[trusted] = by_cell(self._excess(sharp), trusted)[trusted]
        quiet = known & ~busy
        detail = np.subtract(bins[quiet], view.coarse[quiet][:, None, None], dtype=np.float32)
        rates = np.where(self._has_detail[quiet], np.float32(DETAIL_RATE), np.float32(1))
        self._detail[quiet] += rates[:, None, None, None] * (detail - self._detail[quiet])
        self._has_detail |= quiet
        return blended


def _contrast(first: Layer, second: Layer) -> Layer:
    """The largest difference in any colour, scaled to what it would be on mid-grey."""
    one, other = first.reshape(1, -1, 3), second.reshape(1, -1, 3)
    red, green, blue = cv2.split(cv2.absdiff(one, other))
    level = cv2.cvtColor(cv2.max(one, other), cv2.COLOR_RGB2GRAY)
    scaled = cv2.max(cv2.max(red, green), blue) / (DARK + (1 - DARK) / 128 * level)
    return np.asarray(scaled).reshape(first.shape[:-1])
