"""The default gaze: a coarse look at everything, then the details that are worth most.

Blocks of 8 are split first, then of 4, then of 2, in at most two glimpses each: seven in all.
For early stop the same is done in steps, each of which goes on from what the last one read
and takes at most one glimpse for each block size.
"""

import math
from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import BLOCKS, CELL, Fovea, Superpixels, grid, tiling
from foveate.light import CURVES
from foveate.observer.fixed_presets import even_bins
from foveate.observer.policies import Policy, load_policy
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.superpixel import calibration, details
from foveate.observer.superpixel.canvas import Canvas

FIRST_LOOKS = ((2, 0.45), (4, 0.3))
"""A finer bin for the first look, and the share of the allowance that it may take. A large budget
would split most blocks anyway, and reading them at once leaves fewer levels to derive."""

ASKS = 2
"""How many block sizes get a fresh answer from the policy."""

STEPS = (0.3, 0.4, 0.55, 1.0)
"""The share of the allowance that has been spent at the end of each step."""


MOST_DRIFT, MOST_SAMPLE_NOISE = 0.25, 1.8
"""With more drift in a frame, in pixels, or more noise on the finest samples, in grey levels, one
evenly binned exposure does about as well. Both were chosen on held-back photographs."""


def finest_bin(config: ObserverConfig) -> int | None:
    """How far blocks are worth splitting on this camera, or None if they are not at all."""
    profile, pixels = config.profile, config.height * config.width
    bayer = profile.colour_filter == "bayer"
    if bayer and config.allowance < 3 * math.prod(grid(config.height, config.width)):
        return None  # too few for a first look in colour
    for side in (2, 4) if bayer else (1, 2, 4):
        exposures = _exposures(side)
        if (
            all(profile.has_bin(block // 2) for block in BLOCKS if block > side)
            and exposures <= (profile.exposures or exposures)
            and profile.drift(exposures) <= MOST_DRIFT
            and profile.noise(1 / exposures, side**2) <= MOST_SAMPLE_NOISE
        ):
            # Even bins as fine as this are better, unless they are a mosaic, which blurs colour.
            even = even_bins(config.height, config.width, config.allowance, profile)
            return side if bayer or even.count * side**2 < pixels else None
    return None


def _exposures(finest: int) -> int:
    return 1 + 2 * sum(block > finest for block in BLOCKS)


class SuperpixelGaze(Gaze):
    """No superpixel is smaller than `finest` on a side."""

    def __init__(self, config: ObserverConfig, finest: int = 1) -> None:
        super().__init__(config)
        self.canvas = Canvas(config.height, config.width)
        self.exposures, self._finest = _exposures(finest), finest
        own, models = config.options.policy, config.models
        self.policy = load_policy(own, models.provider) if own else models.worth
        self._spent, self._unchecked = 0, False

    def readouts(
        self, allowance: int, policy: Policy | None = None, brief: bool = False
    ) -> Iterator[Superpixels]:
        """A `brief` plan takes one glimpse for each block size, where others may take two."""
        canvas, policy = self.canvas, policy or self.policy
        if canvas.first_bin is None:
            yield (look := first_look(canvas.height, canvas.width, allowance))
            allowance -= look.count
        blocks = [block for block in BLOCKS if self._finest < block <= (canvas.first_bin or CELL)]
        if blocks and self._unchecked and (check := calibration.check_readout(canvas, allowance)):
            yield check
            allowance -= check.count
        for step, block in enumerate(blocks):
            if allowance <= 0:
                return
            if step < ASKS:
                worth = policy(canvas)[: BLOCKS.index(blocks[-1]) + 1]
            chosen = details.choose(worth, canvas, block, allowance, not self._unchecked, brief)
            for readout in details.readouts(chosen, canvas.height, canvas.width):
                yield readout
                allowance -= readout.count

    def steps(self, allowance: int) -> Iterator[Iterator[Superpixels]]:
        rows, columns = grid(self.canvas.height, self.canvas.width)
        for share in STEPS:
            spent = int(share * self.config.allowance)
            if spent >= rows * columns:  # a first look at least
                yield self.readouts(spent - self._spent, brief=True)

    def need(self) -> float:
        """The root of the details' mean worth. Higher powers did worse on held-back photographs."""
        worths = np.concatenate(self.policy(self.canvas), None)
        return math.sqrt(np.exp(worths, dtype=np.float64).mean())

    def readout_at(self, fovea: Fovea) -> Superpixels:
        canvas = self.canvas
        return fovea.superpixels(
            canvas.height, canvas.width, canvas.first_bin is None, self._finest
        )

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Superpixels)
        canvas = self.canvas
        if canvas.first_bin is None:
            canvas.curve, self._unchecked = CURVES[glimpse.coding or "light"], not glimpse.coding
            self.exposures += self._unchecked
        elif self._unchecked and calibration.is_check(canvas, readout):
            calibration.calibrate(canvas, readout, glimpse.samples, glimpse.noise)
            self._unchecked = False
        found = canvas.noise if glimpse.coding is None else 0
        completed = details.completed(canvas, readout, glimpse.samples)
        canvas.absorb(*completed, max(glimpse.noise, found))
        self._spent += readout.count

    def picture(self) -> Picture:
        return self.config.models.picture(self.canvas)


def first_look(height: int, width: int, allowance: int) -> Superpixels:
    """Every cell, at the finest bin that leaves the policy enough to choose with."""
    rows, columns = grid(height, width)
    affordable = (
        side
        for side, share in FIRST_LOOKS
        if rows * columns * (CELL // side) ** 2 <= share * allowance
    )
    return whole_look(height, width, next(affordable, CELL))


def whole_look(height: int, width: int, side: int) -> Superpixels:
    """The whole scene, at this bin."""
    return Superpixels(height, width, CELL, (tiling(side),), np.ones(grid(height, width), np.uint8))
