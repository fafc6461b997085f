"""The default gaze: a coarse look at everything, then the details that are worth most.

Blocks of 8 are split first, then of 4, then of 2, in at most two glimpses each: seven in all.
For early stop the same is done in steps, each of which goes on from what the last one read.
"""

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import BLOCKS, CELL, Fovea, Superpixels, grid, tiling
from foveate.observer.policies import Policy, load_policy
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.superpixel import details
from foveate.observer.superpixel.canvas import Canvas

FIRST_LOOKS = ((2, 0.45), (4, 0.3))
"""A finer bin for the first look, and the share of the allowance that it may take. A large budget
would split most blocks anyway, and reading them at once leaves fewer levels to derive."""

ASKS = 2
"""How many block sizes get a fresh answer from the policy."""

STEPS = (0.3, 0.4, 0.6, 1.0)
"""The share of the allowance that has been spent at the end of each step."""


class SuperpixelGaze(Gaze):
    def __init__(self, config: ObserverConfig) -> None:
        super().__init__(config)
        self.canvas = Canvas(config.height, config.width)
        own, models = config.options.policy, config.models
        self.policy = load_policy(own, models.provider) if own else models.worth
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

    def steps(self, allowance: int) -> Iterator[Iterator[Superpixels]]:
        rows, columns = grid(self.canvas.height, self.canvas.width)
        for share in STEPS:
            if (
                spent := int(share * self.config.allowance)
            ) >= rows * columns:  # a first look at least
                yield self.readouts(spent - self._spent)

    def readout_at(self, fovea: Fovea) -> Superpixels:
        canvas = self.canvas
        return fovea.superpixels(canvas.height, canvas.width, periphery=canvas.first_bin is None)

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Superpixels)
        self.canvas.absorb(*details.completed(self.canvas, readout, glimpse.samples), glimpse.noise)
        self._spent += readout.count

    def picture(self) -> Picture:
        return self.config.models.picture(self.canvas)


def first_look(height: int, width: int, allowance: int) -> Superpixels:
    """Every cell, at the finest bin that leaves the policy enough to choose with."""
    everywhere = np.ones(grid(height, width), np.uint8)
    affordable = (
        side
        for side, share in FIRST_LOOKS
        if everywhere.size * (CELL // side) ** 2 <= share * allowance
    )
    return Superpixels(height, width, CELL, (tiling(next(affordable, CELL)),), everywhere)
