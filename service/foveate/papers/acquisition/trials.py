"""Searches, as the paper scores them: the target is acquired once it lies within the half-power
radius of a fovea, and a searcher has ten placements."""

import math
from dataclasses import dataclass, field

import numpy as np

from foveate.camera.camera import Camera
from foveate.camera.smooth import Acuity
from foveate.options import Options, check_choice, check_range
from foveate.papers.acquisition.optics import SENSORS
from foveate.papers.acquisition.scenes import PLACES, WINDOW, Task
from foveate.papers.acquisition.searchers import SEARCHERS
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
    """One seed gives every searcher, sensor and task the same places and the same noise."""

    task: Task = field(default_factory=Task)
    acuity: Acuity = field(default_factory=Acuity)
    searcher: str = "bayesian"
    sensor: str = "smooth"
    runs: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("searcher", self.searcher, SEARCHERS)
        check_choice("sensor", self.sensor, SENSORS)
        check_range("runs", self.runs, 1, 100_000)
        Options(seed=self.seed)

    def trial(self, run: int) -> Trial:
        world, chance = np.random.default_rng((self.seed, run)).spawn(2)
        x, y = (world.integers(PLACES, size=2) + WINDOW // 2).tolist()
        frames = self.task.frames(x, y, world)
        camera = Camera(next(frames))
        searcher = SEARCHERS[self.searcher](self.task, SENSORS[self.sensor](self.acuity), chance)
        acquired = False
        while readout := searcher.next_readout():
            glimpse = camera.read(readout)
            acquired = math.dist(searcher.path[-1], (x, y)) <= self.acuity.radius
            if acquired or len(searcher.path) == PLACEMENTS:
                break
            searcher.see(glimpse)
            if self.task.varies:
                camera.advance(next(frames))
        return Trial((x, y), tuple(searcher.path), acquired, camera.ledger.pixels_read)

    def trials(self) -> list[Trial]:
        return [self.trial(run) for run in range(self.runs)]


def equal_bandwidth_rate(acuity: Acuity) -> float:
    """The frame rate at which a central fovea costs what a uniform camera does at 30 Hz.

    This is the paper's measure, in which a pixel costs BW. The ledger charges BW².
    """
    bandwidth = central_fovea(acuity).bandwidth()
    return UNIFORM_RATE / float(bandwidth.mean())
