"""A fovea placed by hand, as a readout of the superpixel sensor."""

import math
from dataclasses import dataclass

import numpy as np

from foveate.camera.patterns import CELL, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.errors import OptionError

_PATTERNS = tuple(tiling(side) for side in (8, 4, 2, 1))
RINGS = (2.0, 1.5, 1.0)
"""How far bins 4, 2 and 1 reach, in radii."""


@dataclass(frozen=True)
class Fovea:
    """A disc that is read whole: its centre from the top left, and its radius, in pixels."""

    x: float
    y: float
    radius: float = 16

    def __post_init__(self) -> None:
        if not (math.isfinite(self.radius) and self.radius > 0):
            raise OptionError(f"a fovea's radius must be above 0, got {self.radius}")

    def check_within(self, height: int, width: int) -> None:
        if not (0 <= self.x < width and 0 <= self.y < height):
            raise OptionError(
                f"the fovea at x={self.x:g}, y={self.y:g} lies outside the scene, "
                f"which is {width} wide and {height} high"
            )

    def superpixels(self, height: int, width: int, periphery: bool = True) -> Superpixels:
        """The fovea, rings of bin 2 and bin 4 round it, and with `periphery` all else at bin 8."""
        self.check_within(height, width)
        down, across = ((np.arange(count) + 0.5) * CELL for count in grid(height, width))
        distance = np.hypot(down[:, None] - self.y, across - self.x)
        distance[int(self.y) // CELL, int(self.x) // CELL] = 0
        rings = np.sum([distance <= reach * self.radius for reach in RINGS], 0, dtype=np.uint8)
        choice = (rings + 1) * ((rings > 0) | periphery)
        return Superpixels(height, width, CELL, _PATTERNS, np.asarray(choice))
