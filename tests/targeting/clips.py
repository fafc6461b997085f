"""A clip whose true tracks are known."""

import numpy as np
import skimage.data

BACKGROUND = skimage.data.coffee()[:243, :325] // 3 + 120
THINGS = (((200, 30, 30), 20, 90, 5), ((20, 20, 90), 270, 100, -5))
"""Each one's colour, first left and top, and pixels a frame. They cross in mid-clip."""
WIDTH, HEIGHT = 22, 48


def true_corners(frame):
    return np.array([(left + speed * frame, top) for _, left, top, speed in THINGS])


def crossing(length=48):
    """Two things walk through each other. Both are there from the first frame."""
    for n in range(length):
        frame = BACKGROUND.copy()
        for (colour, *_), (left, top) in zip(THINGS, true_corners(n), strict=True):
            frame[top : top + HEIGHT, left : left + WIDTH] = colour
        yield frame
