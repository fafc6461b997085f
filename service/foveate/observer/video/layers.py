"""A picture as the video observer keeps it: grey in full, and colour in bins of 2.

Values are square roots of light, from 0 to 1. That is close to how pictures are coded, and makes
a mean of light one square and one root. Grey is the root of the light that a Bayer filter passes,
so any sample gives it exactly. Colour is how far red, green and blue lie from grey.
"""

from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.camera.superpixels import CELL
from foveate.light import BAYER_SHARES, Floats, ToneCurve, to_bytes

COLOUR_SIDE = CELL // 2
"""The colour values along a cell's side."""
WHITE = 4095
"""Pictures are coded through a table, in which this entry is white."""


class Cells(NamedTuple):
    """Each is rows × columns × values. Pixels are in row order, with colours together."""

    grey: Floats
    colour: Floats
    state: Floats
    """What the network knows of each cell."""


class Layers(NamedTuple):
    """`grey` is H×W, and `colour` is H/2 × W/2 × 3. Both are padded to whole cells."""

    grey: Floats
    colour: Floats

    @classmethod
    def of(cls, cells: Cells) -> Self:
        colour = _swapped(cells.colour, COLOUR_SIDE, 3, into_cells=False)
        grey = _swapped(cells.grey, CELL, 1, into_cells=False)
        return cls(grey, colour.reshape(len(colour), -1, 3))

    def cells(self, state: Floats) -> Cells:
        colour = _swapped(self.colour, COLOUR_SIDE, 3, into_cells=True)
        return Cells(_swapped(self.grey, CELL, 1, into_cells=True), colour, state)

    def picture(self, curve: ToneCurve) -> Picture:
        grey = cv2.cvtColor((WHITE * self.grey + 0.5).astype(np.uint16), cv2.COLOR_GRAY2RGB)
        colour = cv2.resize(np.rint(WHITE * self.colour).astype(np.int16), self.grey.shape[::-1])
        return np.asarray(cv2.LUT(cv2.add(grey, colour, grey, dtype=cv2.CV_16U), _levels(curve)))


def split(light: Floats) -> tuple[Floats, Floats]:
    """The grey and the colour of any array of red, green and blue light, from 0 to 1."""
    grey = np.sqrt(light.reshape(-1, 3) @ BAYER_SHARES).reshape(light.shape[:-1])
    return grey, np.sqrt(light) - grey.repeat(3).reshape(light.shape)


@cache
def haar(side: int) -> Floats:
    """The orthonormal Haar matrix, coarsest row first."""
    if side == 1:
        return np.ones((1, 1), np.float32)
    rows = np.kron(haar(side // 2), [1, 1]), np.kron(np.eye(side // 2), [1, -1])
    return np.asarray(np.vstack(rows) / np.sqrt(2), np.float32)


def grey_basis() -> Floats:
    """Coefficients × values, for a cell's grey."""
    return np.kron(haar(CELL), haar(CELL))


def colour_basis() -> Floats:
    """The same for its colour. Red's coefficients come first, then green's, then blue's."""
    plane = np.kron(haar(COLOUR_SIDE), haar(COLOUR_SIDE))
    return np.vstack([np.kron(plane, colour) for colour in np.eye(3, dtype=np.float32)])


def _swapped(values: Floats, side: int, channels: int, into_cells: bool) -> Floats:
    """From rows of pixels to cells, or back. One line of one cell is copied as one value."""
    rows = len(values) // side if into_cells else len(values)
    lines = np.ascontiguousarray(values).reshape(rows, -1).view(f"V{4 * side * channels}")
    lines = lines.reshape((rows, side, -1) if into_cells else (rows, -1, side))
    swapped = np.ascontiguousarray(lines.swapaxes(1, 2)).view(np.float32)
    return swapped if into_cells else swapped.reshape(rows * side, -1)


@cache
def _levels(curve: ToneCurve) -> NDArray[np.uint8]:
    return to_bytes(curve.encode(255 * (np.arange(2**16, dtype=np.float32) / WHITE) ** 2))
