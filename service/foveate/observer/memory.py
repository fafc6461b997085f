"""What a video observer remembers of a scene, cell by cell.

A remembered cell carries its signature: the first look's samples on the frame that it came from.
It is shown again only on a frame whose own first look gives the same signature, so nothing stays
in the picture that a counted read has not just confirmed.
"""

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Picture, Planes, Samples
from foveate.camera.patterns import CELL

Cells = NDArray[np.uint8]
"""… × 8 × 8 × 3: the pixels of each cell."""

Signatures = NDArray[np.float32]
"""3 × samples in a cell × rows × columns. NaN where nothing is remembered."""


class Layer:
    def __init__(self, like: Signatures) -> None:
        self.signatures = np.full_like(like, np.nan)
        self.cells: Cells = np.zeros((*like.shape[2:], CELL, CELL, 3), np.uint8)

    def distance(self, signatures: Signatures) -> Planes:
        """Rows × columns: the largest change of a sample, in grey levels; inf for none held."""
        largest: Planes = np.abs(signatures - self.signatures).mean(0).max(0)
        return np.nan_to_num(largest, copy=False, nan=np.inf)

    def store(self, where: Mask, cells: Cells, signatures: Signatures) -> None:
        self.cells[where] = cells
        np.copyto(self.signatures, signatures, where=where)

    def forget(self, where: Mask) -> None:
        np.copyto(self.signatures, np.nan, where=where)


class Memory:
    """Two layers: `plate` holds cells that were read whole, and `recent` ones that were rebuilt.

    A passer-by goes into `recent` alone, so the background returns behind them at no cost.
    """

    def __init__(self, like: Signatures) -> None:
        self.plate, self.recent = Layer(like), Layer(like)
        self.read_on = np.zeros(like.shape[2:], np.int64)
        """The frame on which each cell of the plate was read."""
        self.still_for = np.zeros(like.shape[2:], np.int64)
        """For how many frames each cell has not changed."""
        self._frame = 0

    def learn(self, read: Mask, samples: Samples, signatures: Signatures) -> None:
        """Put cells that were read whole on the plate."""
        self.plate.store(read, samples.reshape(-1, CELL, CELL, 3), signatures)
        self.read_on[read] = self._frame

    def close_frame(
        self, padded: Picture, changed: Mask, on_plate: Mask, signatures: Signatures
    ) -> None:
        cells = padded.reshape(len(changed), CELL, -1, CELL, 3).swapaxes(1, 2)
        self.recent.store(changed, cells[changed], signatures)
        self.recent.forget(on_plate)
        self.still_for = np.where(changed, 0, self.still_for + 1)
        self._frame += 1

    def picture(self, on_plate: Mask, signatures: Signatures) -> Picture:
        """The remembered scene, padded to whole cells, at this frame's brightness."""
        rows, columns = on_plate.shape
        cells = self.plate.cells.copy()
        cells[~on_plate] = self.recent.cells[~on_plate]
        held = np.where(on_plate, self.plate.signatures, self.recent.signatures)
        drift = np.rint(np.nan_to_num((signatures - held).mean(1))).astype(np.int16)
        lines = cells.swapaxes(1, 2).reshape(rows, CELL, -1) + _along_lines(drift)
        picture: Picture = lines.clip(0, 255, out=lines).astype(np.uint8)
        return picture.reshape(rows * CELL, columns * CELL, 3)


def signatures_of(means: Planes, side: int) -> Signatures:
    """From the canvas at the first look's bin."""
    n = CELL // side
    return np.stack([means[:, y::n, x::n] for y in range(n) for x in range(n)], 1)


def _along_lines(colours: NDArray[np.int16]) -> NDArray[np.int16]:
    """3 × rows × columns, as rows × 1 × the bytes of one line of pixels."""
    return np.moveaxis(colours, 0, -1).repeat(CELL, 1).reshape(colours.shape[1], 1, -1)
