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
from foveate.light import CURVES, to_bytes
from foveate.observer.protocol import readout_of

type Boxes = NDArray[np.float64]
"""N×4, or 4 for one: left, top, right and bottom, in the scene's pixels."""

BANDS = 4


@dataclass(frozen=True, eq=False)
class View:
    """A scene of `height` × `width` pixels, on a grid of cells.

    `coarse` holds each cell's mean, and `fine` the same number of finer bins for each cell.
    `foveae` marks the cells that were read so finely; the rest repeat their mean.
    `cell` is a cell's width and height in pixels, repeated so that it can scale a box.
    """

    height: int
    width: int
    coarse: Picture
    fine: Picture
    foveae: Mask
    cell: NDArray[np.float64]

    @classmethod
    def of(cls, glimpse: Glimpse) -> View:
        readout, samples = glimpse.readout, glimpse.in_rgb().samples
        if isinstance(readout, EvenBins):
            sides = np.array([readout.width / readout.columns, readout.height / readout.rows])
            n = max(int(CELL / sides.max()), 1)
            fine = samples.reshape(readout.rows, readout.columns, 3)
            fine = np.pad(fine, [(0, -readout.rows % n), (0, -readout.columns % n), (0, 0)], "edge")
            foveae, cell = np.full(np.floor_divide(fine.shape[:2], n), n > 1), np.tile(n * sides, 2)
        else:
            superpixels = readout_of(glimpse, Superpixels)
            foveae, cell = superpixels.choice > 1, np.full(4, float(CELL))
            n = CELL // superpixels.patterns[-1][0].width
            fine = np.empty((n * foveae.shape[0], n * foveae.shape[1], 3), np.uint8)
            for pattern, rows, columns, span in superpixels.groups:
                side = CELL // pattern[0].width
                by_cell(fine, foveae)[rows, columns] = samples[span].reshape(-1, side, side, 3)
        # A cell must have one mean, however finely it is read, or each fovea would seem a change.
        curve, (down, across) = CURVES[glimpse.coding or "light"], foveae.shape
        coarse = to_bytes(curve.encode(resized(curve.decode(fine), down, across, cv2.INTER_AREA)))
        return cls(readout.height, readout.width, coarse, fine, foveae, cell)

    def enlarged(self, layer: NDArray[Any], method: int = cv2.INTER_LINEAR) -> NDArray[Any]:
        """An array on the coarse or fine grid, resized to the scene. Cells may reach past it."""
        across, down = np.rint(self.cell[:2] * self.foveae.shape[::-1]).astype(int).tolist()
        return resized(layer, down, across, method)[: self.height, : self.width]

    def picture(self) -> Picture:
        """The view at the scene's size."""
        return self.enlarged(self.fine)

    def bins(self, boxes: Boxes) -> NDArray[np.float64]:
        """The side of the bins, in pixels, at the centre of each box."""
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / (2 * self.cell[:2])).astype(int).T
        foveal = self.foveae.ravel()[np.ravel_multi_index((y, x), self.foveae.shape, "clip")]
        return np.asarray(self.cell[0] * np.where(foveal, len(self.coarse) / len(self.fine), 1))

    def colours(self, boxes: Boxes) -> NDArray[np.float64]:
        """N × BANDS·3: the mean colour of each band down the middle of each box."""
        middles = boxes + np.outer(boxes[:, 2] - boxes[:, 0], (0.25, 0, -0.25, 0))
        spans = np.rint(middles / self.cell * len(self.fine) / len(self.coarse))
        spans = spans.clip(0, np.tile(self.fine.shape[1::-1], 2) - (1, 1, 0, 0)).astype(int)
        crops = (self.fine[y : max(y1, y + 1), x : max(x1, x + 1)] for x, y, x1, y1 in spans)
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


def by_cell(layer: NDArray[Any], grid: NDArray[Any]) -> NDArray[Any]:
    """The finer layer, indexed by the grid's rows and columns first. It shares its memory."""
    (down, across), n = grid.shape[:2], len(layer) // len(grid)
    return layer.reshape(down, n, across, n, *layer.shape[2:]).swapaxes(1, 2)
