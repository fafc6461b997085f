"""The default gaze: a coarse look at everything, then the details that are worth most.

Blocks of 8 are split first, then of 4, then of 2, in at most two glimpses each: seven in all.
For early stop the same is done in steps, each of which goes on from what the last one read.
"""

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.patterns import BLOCKS, CELL, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.observer import details
from foveate.observer.canvas import Canvas
from foveate.observer.gaze import Brief, readout_of
from foveate.observer.policies import Policy

FIRST_LOOKS = ((2, 0.45), (4, 0.3))
"""A finer bin for the first look, and the share of the allowance that it may take. A large budget
would split most blocks anyway, and reading them at once leaves fewer levels to derive."""

ASKS = 2
"""How many block sizes get a fresh answer from the policy."""

STEPS = (0.3, 0.4, 0.6, 1.0)
"""The share of the allowance that has been spent at the end of each step."""


class FoveatedGaze:
    def __init__(self, brief: Brief) -> None:
        self.canvas = Canvas(brief.height, brief.width)
        self.policy = brief.policy or brief.models.worth
        self._models, self._allowance = brief.models, brief.allowance
        self._spent = 0

    def readouts(self, allowance: int, policy: Policy | None = None) -> Iterator[Superpixels]:
        canvas, policy = self.canvas, policy or self.policy
        if canvas.first_bin is None:
            yield (look := first_look(canvas.height, canvas.width, allowance))
            allowance -= look.count
        blocks = [block for block in BLOCKS if block <= (canvas.first_bin or CELL)]
        for step, block in enumerate(blocks):
            if allowance <= 0:
                return
            if step < ASKS:
                worth = policy(canvas)
            chosen = details.choose(worth, canvas, block, allowance)
            for readout in details.readouts(chosen, canvas.height, canvas.width):
                yield readout
                allowance -= readout.count

    def steps(self) -> Iterator[Iterator[Superpixels]]:
        rows, columns = grid(self.canvas.height, self.canvas.width)
        for share in STEPS:
            if (spent := int(share * self._allowance)) >= rows * columns:  # a first look at least
                yield self.readouts(spent - self._spent)

    def readout_at(self, fovea: Fovea) -> Superpixels:
        canvas = self.canvas
        return fovea.superpixels(canvas.height, canvas.width, periphery=canvas.first_bin is None)

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Superpixels)
        self.canvas.absorb(*details.completed(self.canvas, readout, glimpse.samples), glimpse.noise)
        self._spent += readout.count

    def picture(self) -> Picture:
        return self._models.picture(self.canvas)


def first_look(height: int, width: int, allowance: int) -> Superpixels:
    """Every cell, at the finest bin that leaves the policy enough to choose with."""
    everywhere = np.ones(grid(height, width), np.uint8)
    affordable = (
        side
        for side, share in FIRST_LOOKS
        if everywhere.size * (CELL // side) ** 2 <= share * allowance
    )
    return Superpixels(height, width, CELL, (tiling(next(affordable, CELL)),), everywhere)
