"""Planning a frame's one readout from the frames before it. Every cell is read, and read whole."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Planes, batches
from foveate.camera.readout import Colours
from foveate.camera.superpixels import CELL, Pattern, Superpixel, Superpixels, grid
from foveate.light import Floats
from foveate.observer.protocol import ObserverConfig

DEPTHS = 4
"""A cell is halved 0 to 3 times down, and 0 to 3 times across: its depth."""
BANDS = DEPTHS**2
"""A cell's Haar coefficients fall into bands, one for each depth."""
BAND_DEPTHS = np.argwhere(np.ones((DEPTHS, DEPTHS)))
BANDS_READ = (BAND_DEPTHS.reshape(DEPTHS, DEPTHS, 1, 2) >= BAND_DEPTHS).all(3).astype(np.float32)
"""Down × across × bands: a read gives exactly the bands that are no deeper than itself."""

type Depth = NDArray[np.uint8]
"""2 × rows × columns: how many times each cell is halved, down and across."""

type Worth = Floats
"""Rows × columns × bands: the error that reading each band would remove."""

LONGEST = 32_760
"""The longest side that OpenCV warps, in whole cells."""

COLOUR_EVERY, ALWAYS_COLOUR = 4, 0.375
"""A Bayer sensor reads one frame of this many in colour, at three conversions a sample, and the
others in grey. From this budget on, it reads all in colour."""


class Plan(NamedTuple):
    readout: Superpixels
    colours: Colours
    depth: Depth


def _pattern(down: int, across: int) -> Pattern:
    height, width = CELL >> down, CELL >> across
    corners = product(range(0, CELL, height), range(0, CELL, width))
    return tuple(Superpixel(top, left, height, width) for top, left in corners)


PATTERNS = {(down, across): _pattern(down, across) for down, across in np.ndindex(DEPTHS, DEPTHS)}
"""For each depth, the cell in equal superpixels."""


def bands_read(depth: Depth) -> Floats:
    """Rows × columns × bands: 1 for those that this depth gives, and 0 for the rest."""
    return np.asarray(BANDS_READ.reshape(BANDS, BANDS).take(DEPTHS * depth[0] + depth[1], 0))


def runs_on(config: ObserverConfig) -> bool:
    """Whether the allowance buys every cell's colour, and the picture can be moved."""
    if max(config.height, config.width) > LONGEST:
        return False
    conversions = 3 if config.profile.colour_filter == "bayer" else 1
    return config.allowance >= conversions * math.prod(grid(config.height, config.width))


@dataclass(frozen=True)
class Schedule:
    """The plans for this frame and the next few, and the number of plans made so far.

    A readout takes effect `latency` frames late, so that many are always waiting.
    """

    config: ObserverConfig
    plans: tuple[Plan, ...] = ()
    made: int = 0

    @classmethod
    def first(cls, config: ObserverConfig) -> Self:
        """Nothing is known yet, so each plan spreads its samples evenly, in an order of its own."""
        schedule, random = cls(config), np.random.default_rng(config.options.seed)
        usual = 0.7 ** BAND_DEPTHS.sum(1)
        for _ in range(1 + math.ceil(config.profile.latency)):
            order = random.uniform(1, 1.2, (*grid(config.height, config.width), 1))
            schedule = schedule._with_plan((usual * order).astype(np.float32))
        return schedule

    @property
    def pending(self) -> Depth:
        """How deeply each cell will be read before the next plan takes effect."""
        none = np.zeros_like(self.plans[0].depth)
        return np.asarray(np.max([none, *(plan.depth for plan in self.plans[1:])], 0))

    def advanced(self, worth: Worth) -> Self:
        """The schedule of the next frame."""
        return replace(self, plans=self.plans[1:])._with_plan(worth)

    def _with_plan(self, worth: Worth) -> Self:
        config, colours = self.config, self._colours()
        finest = 2 if config.profile.colour_filter == "bayer" else 1
        halvings = [n for n in range(DEPTHS) if finest <= CELL >> n]
        halvings = [n for n in halvings if config.profile.has_bin(CELL >> n)]
        # A readout holds at most 15 patterns, so bins of 8×1 and 1×8 are left out.
        depths = np.array([(y, x) for y, x in product(halvings, repeat=2) if abs(y - x) < 3])
        bands, gains = BANDS_READ[*depths.T], np.empty((len(depths), worth[..., 0].size), "f")
        for some in batches(gains.shape[1], bands.size):
            np.matmul(bands, worth.reshape(-1, BANDS)[some].T, out=gains[:, some])
        samples = config.allowance // (3 if colours == Colours.PLANES else 1)
        chosen = choose(gains, 2 ** depths.sum(1), samples).reshape(worth.shape[:2])
        patterns = tuple(PATTERNS[down, across] for down, across in depths.tolist())
        readout = Superpixels(config.height, config.width, CELL, patterns, chosen + np.uint8(1))
        plan = Plan(readout, colours, depths.T.astype(np.uint8).take(chosen, 1))
        return replace(self, plans=(*self.plans, plan), made=self.made + 1)

    def _colours(self) -> Colours:
        config = self.config
        if config.profile.colour_filter != "bayer":
            return Colours.RGB if config.profile.colour_filter == "rgb" else Colours.GREY
        rich = config.allowance >= ALWAYS_COLOUR * config.height * config.width
        return Colours.PLANES if rich or self.made % COLOUR_EVERY == 0 else Colours.GREY


def choose(gains: Planes, costs: NDArray[np.int_], samples: int) -> NDArray[np.uint8]:
    """For each cell, the pattern that gains most in all, on this many samples.

    `gains` is patterns × cells, and the first pattern is the cheapest. Each cell has a ladder with
    its best pattern of each cost. A step's price is the gain for each sample along the ladder's
    concave hull, which falls from step to step. So the dearest steps of all cells can be taken.
    """
    rungs, count = np.unique(costs), gains.shape[1]
    best = np.array([gains[costs == cost].max(0) for cost in rungs])
    prices = np.full((len(rungs) - 1, count), np.inf, np.float32)
    for low in range(len(prices)):
        slope = np.full(count, 1e-20, np.float32)
        for step in reversed(range(low, len(prices))):
            slope = np.maximum(
                slope, (best[step + 1] - best[low]) / int(rungs[step + 1] - rungs[low])
            )
            np.minimum(prices[step], slope, out=prices[step])
    prices *= 1 - 1e-5 * np.arange(len(prices), dtype=np.float32)[:, None]  # ties go in order
    steps, cells = np.divmod(np.argsort(-prices, None).astype(np.int32), count)
    taken = np.searchsorted(np.diff(rungs)[steps].cumsum(), samples - rungs[0] * count, "right")
    spent = rungs[np.bincount(cells[:taken], minlength=count)]
    return np.where(costs[:, None] == spent, gains, -np.inf).argmax(0).astype(np.uint8)
