"""From a mask of what has changed to one box for each thing, which is taken to stand upright."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.targeting.kalman import Values
from foveate.targeting.video.detection import Boxes

SPECK = np.ones((3, 3), np.uint8)
"""Anything thinner than this is dropped."""

GAP = np.ones((9, 3), np.uint8)
"""Parts with no more than this between them are one blob."""

WAIST = 0.5
"""A blob is cut in two at a column that holds under this share of the peaks on each side."""

TOP_WEIGHT = 4
"""The weight of a blob's top quarter. Heads are apart even where shoulders touch."""

SLIMMEST = 0.1
"""A cut leaves each side an area of at least this share of the blob's height squared."""

ALIGNED, STACK_GAP = 0.6, 0.1
"""Boxes are parts of one thing if this share of the narrower lies over or under the other, and the
gap between them is at most this share of the taller."""

SLENDER = 0.3
"""Boxes that together are less than this share as wide as tall are one thing behind another."""


def find_blobs(changed: Mask, min_area: float) -> Boxes:
    opened = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, SPECK)
    joined = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, GAP)
    boxes = []
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) < min_area:
            continue
        left, top, width, height = cv2.boundingRect(outline)
        blob = np.zeros((height, width), np.uint8)
        cv2.drawContours(blob, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        for start, stop in _parts(_columns(blob), 0, min_area):
            x, y, across, down = cv2.boundingRect(blob[:, start:stop])
            boxes.append((left + start + x, top + y, left + start + x + across, top + y + down))
    return _stacked(np.array(boxes, float).reshape(-1, 4))


def _columns(blob: NDArray[Any]) -> Values:
    """How much of the blob each column holds, in pixels."""
    extra = TOP_WEIGHT - 1
    weighted = blob.sum(0, float) + extra * blob[: len(blob) // 4].sum(0, float)
    return np.asarray(weighted / (1 + extra / 4))


def _parts(columns: Values, start: int, min_area: float) -> Iterator[tuple[int, int]]:
    """The spans of a blob's columns, cut at each waist that leaves enough on both sides."""
    peaks = np.minimum(np.maximum.accumulate(columns), np.maximum.accumulate(columns[::-1])[::-1])
    before, enough = columns.cumsum(), max(min_area, SLIMMEST * columns.max() ** 2)
    roomy = np.minimum(before, before[-1] - before) >= enough
    depth = np.where(roomy, columns / peaks.clip(1), 1)
    if depth.min() >= WAIST or not (cut := int(depth.argmin())):
        yield start, start + len(columns)
    else:
        yield from _parts(columns[:cut], start, min_area)
        yield from _parts(columns[cut:], start + cut, min_area)


def _stacked(boxes: Boxes) -> Boxes:
    """Join the parts of a thing whose middle looks like the background, the tallest first."""
    wholes = boxes[:0]
    for box in boxes[np.argsort(boxes[:, 1] - boxes[:, 3], kind="stable")]:
        across, down = (np.minimum(wholes[:, 2:], box[2:]) - np.maximum(wholes[:, :2], box[:2])).T
        widths, heights = (wholes[:, 2:] - wholes[:, :2]).T
        fits = (across > ALIGNED * widths.clip(max=box[2] - box[0])) & (-down < STACK_GAP * heights)
        joined = np.maximum(wholes[:, 2:], box[2:]) - np.minimum(wholes[:, :2], box[:2])
        fits &= joined[:, 1] * SLENDER < joined[:, 0]
        if fits.any():
            whole = wholes[fits.argmax()]
            whole[:2], whole[2:] = np.minimum(whole[:2], box[:2]), np.maximum(whole[2:], box[2:])
        else:
            wholes = np.vstack([wholes, box])
    return wholes
