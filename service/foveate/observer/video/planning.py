"""Planning a frame's one readout from the frames before it. Every cell is read, and read whole."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Planes
from foveate.camera.readout import Colours
from foveate.camera.superpixels import CELL, Pattern, Superpixel, Superpixels, grid
from foveate.observer.protocol import ObserverConfig

DEPTHS = 4
"""A cell is halved 0 to 3 times down, and 0 to 3 times across."""

type Depth = NDArray[np.uint8]
"""2 × rows × columns: how many times each cell is halved, down and across."""

type Worth = Planes
"""16 × rows × columns: the error that each depth removes, beyond what all lesser depths do."""

COLOUR_EVERY, ALWAYS_COLOUR = 4, 0.375
"""A Bayer sensor reads one frame of this many in colour, at three conversions a sample, and the
others in grey. From this budget on, it reads all in colour."""


class Plan(NamedTuple):
    readout: Superpixels
    colours: Colours
    depth: Depth


@cache
def _pattern(down: int, across: int) -> Pattern:
    height, width = CELL >> down, CELL >> across
    corners = product(range(0, CELL, height), range(0, CELL, width))
    return tuple(Superpixel(top, left, height, width) for top, left in corners)


def runs_on(config: ObserverConfig) -> bool:
    """Whether the allowance buys every cell's colour."""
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
        usual = 0.7 ** np.indices((DEPTHS, DEPTHS)).sum(0).reshape(-1, 1, 1)
        for _ in range(1 + math.ceil(config.profile.latency)):
            order = random.uniform(1, 1.2, grid(config.height, config.width))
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
        gains = (depths[:, None] >= np.argwhere(np.ones((DEPTHS, DEPTHS)))).all(2)
        gains = np.einsum("pb,bc->cp", gains.astype(np.float32), worth.reshape(DEPTHS**2, -1))
        samples = config.allowance // (3 if colours == Colours.PLANES else 1)
        chosen = choose(gains, 2 ** depths.sum(1), samples).reshape(worth.shape[1:])
        patterns = tuple(_pattern(*depth) for depth in depths.tolist())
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

    `gains` is cells × patterns, and the first pattern is the cheapest. At a given price for a
    sample, each cell takes the pattern whose gain exceeds its cost by most. The price is found by
    bisection, and what it leaves over goes to the cells that were about to take a finer pattern.
    """
    coarse, fine = np.zeros(len(gains), np.intp), np.full(len(gains), costs.argmax())
    low, high, undecided = -16.0, 16.0, np.arange(len(gains))
    for _ in range(16):
        price = (low + high) / 2
        trial = coarse.copy()
        trial[undecided] = (gains[undecided] - (math.exp(price) * costs).astype("f")).argmax(1)
        if costs[trial].sum() <= samples:
            coarse, high = trial, price
        else:
            fine, low = trial, price
        undecided = undecided[coarse[undecided] != fine[undecided]]
    extra = (costs[fine[undecided]] - costs[coarse[undecided]]).cumsum()
    afforded = undecided[extra <= samples - costs[coarse].sum()]
    coarse[afforded] = fine[afforded]
    return coarse.astype(np.uint8)
