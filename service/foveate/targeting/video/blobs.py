"""From a mask of what has changed to one box for each thing."""

from collections.abc import Iterator

import cv2
import numpy as np

from foveate.arrays import Mask
from foveate.targeting.kalman import Values
from foveate.targeting.video.boxes import Boxes

SPECK = np.ones((3, 3), np.uint8)
"""Anything thinner than this is dropped."""

GAP = np.ones((9, 3), np.uint8)
"""Parts with no more than this between them are one blob."""

WAIST = 0.5
"""A blob is cut in two at a column that holds under this share of the peaks on each side."""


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
