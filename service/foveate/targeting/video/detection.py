"""A detector's input and output: a view of one frame's glimpse, and boxes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.arrays import Mask, Picture
from foveate.camera.bins import EvenBins
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import CELL, Superpixels
from foveate.errors import OptionError
from foveate.observer.protocol import readout_of

type Boxes = NDArray[np.float64]
"""N×4, or 4 for one: left, top, right and bottom, in the scene's pixels."""

BANDS = 4


@dataclass(frozen=True, eq=False)
class View:
    """A scene of `height` × `width` pixels, in one or two layers.

    `coarse` is all of it, one pixel a bin. With foveae, `fine` is the same at their bin, and
    `foveae` marks the pixels of `coarse` that were read so finely.
    """

    height: int
    width: int
    coarse: Picture
    fine: Picture | None = None
    foveae: Mask | None = None

    @classmethod
    def of(cls, glimpse: Glimpse) -> View:
        readout, samples = glimpse.readout, glimpse.in_rgb().samples
        if isinstance(readout, EvenBins):
            bins = samples.reshape(readout.rows, readout.columns, 3)
            return cls(readout.height, readout.width, bins)
        superpixels = readout_of(glimpse, Superpixels)
        (down, across), n = superpixels.choice.shape, CELL // superpixels.patterns[-1][0].width
        cells = np.empty((down, n, across, n, 3), np.uint8)
        for pattern, rows, columns, span in superpixels.groups:
            side = CELL // pattern[0].width
            cells[rows, :, columns] = samples[span].reshape(-1, side, side, 3)
        fine = cells.reshape(down * n, across * n, 3)
        coarse = resized(fine, down, across, cv2.INTER_AREA)
        return cls(readout.height, readout.width, coarse, fine, superpixels.choice > 1)

    @property
    def bin(self) -> NDArray[np.float64]:
        """A coarse bin's width and height in pixels, repeated so that it can scale a box."""
        rows, columns, _ = self.coarse.shape
        even = self.width / columns, self.height / rows
        return np.tile(even if self.foveae is None else (CELL, CELL), 2)

    def enlarged(self, layer: NDArray[Any]) -> NDArray[Any]:
        """An array on the coarse or fine grid, resized to the scene."""
        if self.foveae is None:
            return resized(layer, self.height, self.width)
        down, across = self.foveae.shape  # cells reach past the scene's edge
        return resized(layer, down * CELL, across * CELL)[: self.height, : self.width]

    def picture(self) -> Picture:
        """The view at the scene's size, for detectors that take a picture."""
        return self.enlarged(self.coarse if self.fine is None else self.fine)

    def bins(self, boxes: Boxes) -> NDArray[np.float64]:
        """The side of the bins, in pixels, at the centre of each box."""
        if self.fine is None or self.foveae is None:
            return np.full(len(boxes), self.bin[0])
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / (2 * CELL)).astype(int).T
        foveal = self.foveae.ravel()[np.ravel_multi_index((y, x), self.foveae.shape, "clip")]
        return np.where(foveal, CELL * len(self.coarse) / len(self.fine), CELL)

    def colours(self, boxes: Boxes) -> NDArray[np.float64]:
        """N × BANDS·3: the mean colour of each band down the middle of each box."""
        layer = self.coarse if self.fine is None else self.fine
        middles = boxes + np.outer(boxes[:, 2] - boxes[:, 0], (0.25, 0, -0.25, 0))
        spans = np.rint(middles / self.bin * len(layer) / len(self.coarse))
        spans = spans.clip(0, np.tile(layer.shape[1::-1], 2) - (1, 1, 0, 0)).astype(int)
        crops = (layer[y : max(y1, y + 1), x : max(x1, x + 1)] for x, y, x1, y1 in spans)
        bands = [resized(crop, BANDS, 1, cv2.INTER_AREA) for crop in crops]
        return np.array(bands, float).reshape(-1, BANDS * 3)


type Detector = Callable[[View], ArrayLike]
"""Gives a box for each thing in a view: left, top, right and bottom, in the scene's pixels."""


def checked_boxes(found: object) -> Boxes:
    """A detector's answer as boxes, without those that have no area."""
    wanted = "a detector must give N×4 finite numbers: left, top, right and bottom"
    try:
        boxes = np.asarray(found, float)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{wanted}; got {found!r:.60}") from error
    if (boxes.size and boxes.shape[1:] != (4,)) or not np.isfinite(boxes).all():
        raise OptionError(f"{wanted}; got {found!r:.60}")
    boxes = boxes.reshape(-1, 4)
    return np.asarray(boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)])


def resized(
    layer: NDArray[Any], height: int, width: int, method: int = cv2.INTER_LINEAR
) -> NDArray[Any]:
    return cv2.resize(layer, (width, height), interpolation=method)
