"""What a video observer remembers of a scene, cell by cell.

A remembered cell carries its signature: the first look's samples on the frame that it came from.
It is shown again only on a frame whose own first look gives the same signature, so nothing stays
in the picture that a counted read has not just confirmed.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Picture, Planes, Samples
from foveate.camera.superpixels import CELL
from foveate.observer.regions import Box, boxes, dilate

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
    """Two layers: `background` holds cells that were read whole, and `recent` rebuilt ones.

    A passer-by goes into `recent` alone, so what was behind them returns at no cost.
    """

    def __init__(self, like: Signatures) -> None:
        self.background, self.recent = Layer(like), Layer(like)
        self.read_on = np.zeros(like.shape[2:], np.int64)
        """The frame on which each cell of the background was read."""
        self.still_for = np.zeros(like.shape[2:], np.int64)
        """For how many frames each cell has not changed."""
        self._frame = 0

    def learn(self, read: Mask, samples: Samples, signatures: Signatures) -> None:
        """Put cells that were read whole into the background."""
        self.background.store(read, samples.reshape(-1, CELL, CELL, 3), signatures)
        self.read_on[read] = self._frame

    def close_frame(self, padded: Picture, change: Change, signatures: Signatures) -> None:
        changed = change.changed
        cells = padded.reshape(len(changed), CELL, -1, CELL, 3).swapaxes(1, 2)
        self.recent.store(changed, cells[changed], signatures)
        self.recent.forget(change.on_background)
        self.still_for = np.where(changed, 0, self.still_for + 1)
        self._frame += 1

    def picture(self, on_background: Mask, signatures: Signatures) -> Picture:
        """The remembered scene, padded to whole cells, at this frame's brightness."""
        rows, columns = on_background.shape
        cells = self.background.cells.copy()
        cells[~on_background] = self.recent.cells[~on_background]
        held = np.where(on_background, self.background.signatures, self.recent.signatures)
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


CHANGE, NEAR_CHANGE, LARGE_CHANGE = 4.0, 2.0, 12.0
"""In grey levels beyond the noise. A cell has changed when a first-look sample moves by CHANGE,
or by NEAR_CHANGE beside such a cell, or when a neighbour's moves by LARGE_CHANGE."""

CAMERA_MOVE = 0.2
"""Where this share of the cells change, weighted by contrast, the camera has moved or cut."""


@dataclass(frozen=True)
class Change:
    """Which cells of a frame have `changed`, and which are shown from the remembered background.

    A cell that is in neither mask is shown as it was last rebuilt.
    `activity` runs from 0, when nothing has changed, to 1 when the camera has moved.
    """

    changed: Mask
    on_background: Mask
    activity: float

    @classmethod
    def total(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.ones(shape, bool), np.zeros(shape, bool), 1.0)

    @classmethod
    def since(cls, memory: Memory, signatures: Signatures, noise: float, contrast: Planes) -> Self:
        background = memory.background.distance(signatures) - 2 * noise
        moved = np.minimum(background, memory.recent.distance(signatures) - 2 * noise)
        # In a video without flicker, a change of half the size is enough to
        # count. A first look of smaller superpixels averages less flicker away.
        flicker = np.clip(np.quantile(moved, 0.3, method="lower"), 0, 1)
        unit = (0.5 + 0.75 * flicker) * math.pow(signatures.shape[1], 0.25)
        moving = moved > CHANGE * unit
        activity = float(np.average(moving, weights=contrast.clip(max=16))) / CAMERA_MOVE
        if activity >= 1:
            return cls.total(moved.shape)
        changed = (dilate(moving) & (moved > NEAR_CHANGE * unit)) | dilate(
            moved > LARGE_CHANGE * unit
        )
        return cls(changed, ~changed & (background <= CHANGE * unit), activity)

    @cached_property
    def boxes(self) -> list[Box]:
        return boxes(self.changed)

    def with_background(self, cells: Mask) -> Change:
        return Change(self.changed & ~cells, self.on_background | cells, self.activity)

    def with_changed(self, cells: Mask) -> Change:
        return Change(self.changed | cells, self.on_background & ~cells, self.activity)
