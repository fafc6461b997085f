"""Drawing a frame's foveae and tracks on it."""

import cv2
import numpy as np

from foveate.arrays import Picture
from foveate.camera.superpixels import CELL, Superpixels
from foveate.targeting.sightings import Tracked
from foveate.targeting.video.views import resized

DIMMED = 0.55
_GOLDEN_HUE = 69  # of OpenCV's 180: neighbouring ids get distant colours


def annotate(frame: Picture, tracked: Tracked) -> Picture:
    """The frame, dimmed outside the foveae, with a numbered box round each track."""
    picture, readout = frame.copy(), tracked.glimpse.readout
    if isinstance(readout, Superpixels):
        down, across = (CELL * count for count in readout.choice.shape)
        foveae = resized(readout.choice - 1, down, across, cv2.INTER_NEAREST)
        dimmed = cv2.convertScaleAbs(frame, alpha=DIMMED)
        picture = np.asarray(cv2.copyTo(frame, foveae[: readout.height, : readout.width], dimmed))
    for each in tracked.sightings:
        hue = np.array([[(each.id * _GOLDEN_HUE % 180, 200, 255)]], np.uint8)
        colour = cv2.cvtColor(hue, cv2.COLOR_HSV2RGB).ravel().tolist()
        left, top = round(each.left), round(each.top)
        cv2.rectangle(picture, (left, top, round(each.width), round(each.height)), colour, 2)
        corner = left, max(top - 4, 12)
        cv2.putText(picture, str(each.id), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour)
    return picture
