"""Searches, as the paper scores them: the target is acquired once it lies within the half-power
radius of a fovea, and a searcher has ten placements."""

import math
from dataclasses import dataclass, field

import numpy as np

from foveate.camera.camera import Camera
from foveate.camera.smooth import Acuity
from foveate.episode import saccades
from foveate.errors import check_choice, check_range
from foveate.options import DEFAULTS, Options
from foveate.papers.acquisition.scenes import PLACES, WINDOW, Stimulus
from foveate.papers.acquisition.searchers import SEARCHERS
from foveate.papers.acquisition.sensors import SENSORS
from foveate.papers.uniform_camera import UNIFORM_RATE, central_fovea

PLACEMENTS = 10


@dataclass(frozen=True)
class Trial:
    target: tuple[int, int]
    path: tuple[tuple[int, int], ...]
    acquired: bool
    pixels_read: int


@dataclass(frozen=True)
class Search:
    """The setup of a set of trials. `options` holds the camera's options and the seed.

    One seed gives every searcher, sensor and stimulus the same places and the same noise. As in the
    paper, the camera filters coded values.
    """

    stimulus: Stimulus = field(default_factory=Stimulus)
    acuity: Acuity = field(default_factory=Acuity)
    searcher: str = "bayesian"
    sensor: str = "smooth"
    runs: int = 100
    options: Options = DEFAULTS

    def __post_init__(self) -> None:
        check_choice("searcher", self.searcher, SEARCHERS)
        check_choice("sensor", self.sensor, SENSORS)
        check_range("runs", self.runs, 1, 100_000)

    def trial(self, run: int) -> Trial:
        world, chance = np.random.default_rng((self.options.seed, run)).spawn(2)
        x, y = (world.integers(PLACES, size=2) + WINDOW // 2).tolist()
        frames = self.stimulus.frames(x, y, world)
        camera = Camera(next(frames), profile="ideal-coded", options=self.options)
        searcher = SEARCHERS[self.searcher](
            self.stimulus, SENSORS[self.sensor](self.acuity), chance
        )
        for _ in saccades(camera, searcher):
            acquired = math.dist(searcher.path[-1], (x, y)) <= self.acuity.radius
            if acquired or len(searcher.path) == PLACEMENTS:
                break
            if self.stimulus.varies:
                camera.advance(next(frames))
                searcher.advance()
        return Trial((x, y), tuple(searcher.path), acquired, camera.ledger.pixels_read)

    def trials(self) -> list[Trial]:
        return [self.trial(run) for run in range(self.runs)]


def equal_bandwidth_rate(acuity: Acuity) -> float:
    """The frame rate at which a central fovea costs what a uniform camera does at 30 Hz.

    This is the paper's measure, in which a pixel costs BW. The ledger charges BW².
    """
    return UNIFORM_RATE / float(central_fovea(acuity).bandwidth().mean())
