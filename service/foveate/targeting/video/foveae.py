"""Placing a frame's foveae: first on the tracks, then on whatever has waited longest."""

import numpy as np

from foveate.camera.superpixels import CELL, Superpixels, grid, tiling
from foveate.targeting.kalman import Values
from foveate.targeting.video.boxes import Boxes, areas

REACH = 1.0
"""A fovea reaches so many standard deviations past its track's predicted box."""

COVER = 0.05
"""Foveae take the finest bin at which they can cover this share of the scene."""


class Foveae:
    """Reads every cell in each frame, and spends the rest of the allowance on finer ones."""

    def __init__(self, height: int, width: int, allowance: int) -> None:
        self._size = height, width
        self._waited = np.zeros(grid(height, width))
        cells = self._waited.size
        counts = {side: (allowance - cells) // ((CELL // side) ** 2 - 1) for side in (1, 2, 4)}
        self._bin = next((side for side in counts if counts[side] >= COVER * cells), 4)
        self._count = min(counts[self._bin], cells)

    def readout(self, boxes: Boxes, deviations: Values) -> Superpixels:
        """If the tracks want too much, those with most doubt for their area come first."""
        self._waited += 1
        worth = 1 - 1 / self._waited
        margins = REACH * np.hstack([-deviations, deviations])
        spans = ((boxes + margins) // CELL + (0, 0, 1, 1)).clip(0).astype(int).tolist()
        doubts = deviations.sum(1) / areas(boxes)
        for (left, top, right, bottom), doubt in zip(spans, doubts, strict=True):
            worth[top:bottom, left:right] = worth[top:bottom, left:right].clip(1 + doubt)
        chosen = np.argsort(-worth, None, "stable")[: self._count]
        choice = np.ones(worth.shape, np.uint8)
        choice.flat[chosen], self._waited.flat[chosen] = 2, 0
        return Superpixels(*self._size, CELL, (tiling(CELL), tiling(self._bin)), choice)
