"""Telling, from a frame's first look, which cells memory can still stand in for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foveate.arrays import Mask, Planes
from foveate.observer.memory import Memory, Signatures
from foveate.observer.regions import Box, boxes, dilate

CHANGE, STIR, LEAP = 4.0, 2.0, 12.0
"""A cell has changed when a first-look sample moves by CHANGE grey levels beyond its noise, or by
STIR beside such a cell, or when its neighbour's moves by LEAP."""

UPHEAVAL = 0.2
"""Where this share of the cells change, weighted by contrast, the camera has moved or cut."""


@dataclass(frozen=True)
class Change:
    """A cell that is in neither mask is shown as it was last rebuilt.

    `unrest` runs from 0, when nothing has changed, to 1 at an upheaval.
    """

    changed: Mask
    on_plate: Mask
    unrest: float

    @classmethod
    def total(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.ones(shape, bool), np.zeros(shape, bool), 1.0)

    @classmethod
    def since(cls, memory: Memory, signatures: Signatures, noise: float, contrast: Planes) -> Self:
        plate = memory.plate.distance(signatures) - 2 * noise
        moved = np.minimum(plate, memory.recent.distance(signatures) - 2 * noise)
        # In a clean video, where even the calmest cells do not flicker, half the move means as
        # much. A first look of smaller superpixels averages less flicker away.
        flicker = np.clip(np.quantile(moved, 0.3, method="lower"), 0, 1)
        unit = (0.5 + 0.75 * flicker) * math.pow(signatures.shape[1], 0.25)
        moving = moved > CHANGE * unit
        unrest = float(np.average(moving, weights=contrast.clip(max=16))) / UPHEAVAL
        if unrest >= 1:
            return cls.total(moved.shape)
        changed = (dilate(moving) & (moved > STIR * unit)) | dilate(moved > LEAP * unit)
        return cls(changed, ~changed & (plate <= CHANGE * unit), unrest)

    @cached_property
    def boxes(self) -> list[Box]:
        return boxes(self.changed)

    def with_plate(self, cells: Mask) -> Change:
        return Change(self.changed & ~cells, self.on_plate | cells, self.unrest)

    def with_changed(self, cells: Mask) -> Change:
        return Change(self.changed | cells, self.on_plate & ~cells, self.unrest)
