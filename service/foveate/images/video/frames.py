"""A clip and its frames, whatever their source. This module needs no PyAV."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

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


class Clip:
    """Frames that are decoded as they are asked for, each fitted to the shape of the first.

    `rate` is how many pass in a second on average, and `aspect` is a pixel's width ÷ its height.
    The `latest` frame appears at `seconds`, and stays for `duration`.
    """

    latest: Picture

    def __init__(self, frames: Iterator[Frame], rate: Fraction | None = None) -> None:
        first = next(frames)
        self.rate, self.aspect = rate or 1 / first.duration, first.aspect
        self.seconds, self.duration = 0.0, float(first.duration)
        self.frames = self._pictures(chain([first], frames), *first.picture.shape[:2])

    def _pictures(self, frames: Iterator[Frame], height: int, width: int) -> Iterator[Picture]:
        for frame in frames:
            self.latest = frame.fitted(height, width, self.aspect)
            self.seconds, self.duration = float(frame.start), float(frame.duration)
            yield self.latest


def is_high_definition(height: int, width: int) -> bool:
    """Players take such a video for BT.709 and any other for BT.601, unless it says otherwise."""
    return max(height, width) >= 1280 or min(height, width) > 576
