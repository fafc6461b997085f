"""One frame of a clip, as every source of frames gives it."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from PIL import Image, ImageOps

from foveate.arrays import Picture

USUAL_RATE = Fraction(25)
"""Frames a second, where the source does not say."""


@dataclass(frozen=True)
class Frame:
    """`start` and `duration` are in seconds, and `aspect` is a pixel's width ÷ its height."""

    picture: Picture
    start: Fraction
    duration: Fraction
    aspect: Fraction = Fraction(1)

    def fitted(self, height: int, width: int, aspect: Fraction) -> Picture:
        """As a player's window of that shape shows it: whole, undistorted, between black bars."""
        if self.picture.shape[:2] == (height, width) and self.aspect == aspect:
            return self.picture
        image = Image.fromarray(self.picture)
        shown_width = image.width * self.aspect / aspect
        scale = min(width / shown_width, Fraction(height, image.height))
        size = max(round(shown_width * scale), 1), max(round(image.height * scale), 1)
        return np.array(ImageOps.pad(image.resize(size), (width, height)))


def is_high_definition(height: int, width: int) -> bool:
    """Players take such a video for BT.709 and any other for BT.601, unless it says otherwise."""
    return max(height, width) >= 1280 or min(height, width) > 576
