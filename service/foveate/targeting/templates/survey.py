"""The finder's reads: how coarse its survey of the scene may be, and the windows that it reads."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foveate.arrays import Picture, Samples
from foveate.camera.superpixels import BLOCKS, Superpixels, grid, tiling
from foveate.errors import ImageError, OptionError, TooLargeError
from foveate.targeting.correlation import Map
from foveate.targeting.templates.matching import centred, means, to_planes, whole_bins

MIN_SIDE, MAX_PIXELS = 7, 4_000_000

SURVEY_SHARE = 0.8
"""The most of the budget that the survey may take."""

FEWEST_BINS, AMPLE_BINS = 9, 49
"""The template must cover the first number of the survey's bins. More than the second is waste."""


def check_template(template: Picture, height: int, width: int) -> None:
    down, across, _ = template.shape
    if down > height or across > width:
        raise OptionError(
            f"the template is larger than the scene: {down}×{across} against {height}×{width}"
        )
    if min(down, across) < MIN_SIDE:
        raise OptionError(f"the template is too small: {down}×{across}, under {MIN_SIDE} a side")
    if down * across > MAX_PIXELS:
        raise TooLargeError(f"the template is too large: the limit is {MAX_PIXELS:,} pixels")


def survey_bin(template: Picture, budget: float) -> int:
    """The coarsest bin that gives the template `AMPLE_BINS`, or else the finest affordable one."""
    planes, (height, width, _) = to_planes(template, grey=False), template.shape
    if _is_flat(planes):
        raise ImageError("the template is flat: it has no detail to search for")
    bins = {side: max(whole_bins(height, side), 0) * whole_bins(width, side) for side in BLOCKS}
    usable = [s for s in BLOCKS if bins[s] >= FEWEST_BINS and not _is_flat(means(planes, s))]
    if not usable:
        raise ImageError("the template is flat once binned by 2: its detail is too fine to survey")
    affordable = [side for side in usable if side**-2 <= SURVEY_SHARE * budget]
    if not affordable:
        least = math.ceil(100 * usable[0] ** -2 / SURVEY_SHARE) / 100
        raise OptionError(
            f"the template is too small or too fine to be seen on a budget of {budget:g}; "
            f"it needs {least:g} or more"
        )
    return next((side for side in affordable if bins[side] >= AMPLE_BINS), affordable[-1])


def _is_flat(planes: Map) -> bool:
    return bool(centred(planes).std() < 0.5)


@dataclass(frozen=True)
class Window:
    """A rectangle of a scene of `size` pixels, read by the superpixel sensor at one bin.

    `rows` and `columns` count blocks, which are one bin wide, or two pixels at bin 1.
    """

    size: tuple[int, int]
    bin: int
    rows: range
    columns: range

    @classmethod
    def covering(cls, size: tuple[int, int], bin_: int, rows: range, columns: range) -> Self:
        """The smallest window that covers these rows and columns of pixels, cut to the scene."""
        block = max(bin_, 2)
        down, across = (
            range(max(span.start, 0) // block, -(-min(span.stop, side) // block))
            for span, side in zip((rows, columns), size, strict=True)
        )
        return cls(size, bin_, down, across)

    @property
    def block(self) -> int:
        return max(self.bin, 2)

    @property
    def corner(self) -> tuple[int, int]:
        return self.rows.start * self.block, self.columns.start * self.block

    @property
    def cost(self) -> int:
        return len(self.rows) * len(self.columns) * (self.block // self.bin) ** 2

    def readout(self) -> Superpixels:
        choice = np.zeros(grid(*self.size, self.block), np.uint8)
        choice[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop] = 1
        return Superpixels(*self.size, self.block, (tiling(self.bin, self.block),), choice)

    def picture(self, samples: Samples) -> Picture:
        """One pixel for each sample, without those that lie wholly in the scene's padding."""
        n = self.block // self.bin
        blocks = samples.reshape(len(self.rows), len(self.columns), n, n, 3).swapaxes(1, 2)
        down, across = (
            -(-(side - start) // self.bin)
            for side, start in zip(self.size, self.corner, strict=True)
        )
        return blocks.reshape(len(self.rows) * n, -1, 3)[:down, :across]
