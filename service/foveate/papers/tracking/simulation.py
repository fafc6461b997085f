"""Tracking simulated targets through a camera model, and scheduling which one gets the fovea.

Every run and target is computed at once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.errors import OptionError, check_choice
from foveate.papers.tracking.cameras import CameraModel
from foveate.papers.tracking.paths import CLOCK, SPEED, Paths, process_noise
from foveate.targeting.kalman import Belief, Covariance, Values


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a scheduler knows before a frame: the prediction, and how much its variance grew."""

    frame: int
    camera: CameraModel
    belief: Belief
    growth: Values


type Scheduler = Callable[[Prediction], NDArray[np.intp]]
"""Gives one target's index for each run."""


def round_robin(prediction: Prediction) -> NDArray[np.intp]:
    runs, targets = prediction.growth.shape
    return np.full(runs, prediction.frame % targets)


def most_uncertainty(prediction: Prediction) -> NDArray[np.intp]:
    """The fovea that removes most error from all targets, for as long as the gain will last:

        argmax Σ (√P_periphery − √P_fovea) · P / ΔP.

    P / ΔP is the frames that a target takes to regain its variance. Without it, an agile target
    would take every fovea and waste most of each.
    """
    camera, position = prediction.camera, prediction.belief.position
    variance = prediction.belief.covariance.pp[:, None]  # runs × foveae × targets

    def error(r: float | Values) -> Values:
        return np.sqrt(variance * r / (variance + r))

    r = camera.variances(np.eye(position.shape[-1]), position[..., None], position[:, :, None])
    removed = error(camera.peripheral_variance) - error(r)
    return np.asarray((removed * variance / prediction.growth[:, None]).sum(-1).argmax(-1))


SCHEDULERS: dict[str, Scheduler] = {"round-robin": round_robin, "uncertainty": most_uncertainty}


SETTLING = 0.5
"""The seconds at the start that are not scored, while the filter learns the velocities."""


class Frame(NamedTuple):
    tick: int
    observed: Values
    variance: Values
    belief: Belief


def follow(paths: Paths, camera: CameraModel, scheduler: str = "round-robin") -> Iterator[Frame]:
    """Each frame's observations and the belief after them. A frame falls on the nearest tick."""
    check_choice("scheduler", scheduler, SCHEDULERS)
    length, _, runs, targets = paths.positions.shape
    random = np.random.default_rng((paths.seed, 1))
    ticks = np.rint(np.arange(0, length - 0.5, CLOCK / camera.rate)).astype(int).tolist()

    def observe(tick: int, variance: Values) -> Values:
        noise = random.standard_normal((2, runs, targets))
        return np.asarray(paths.positions[tick] + np.sqrt(variance) * noise)

    variance = np.full((runs, targets), camera.peripheral_variance)
    observed = observe(0, variance)
    unknown = Covariance(variance, np.zeros_like(variance), np.full_like(variance, SPEED**2))
    belief = Belief(observed, np.zeros_like(observed), unknown)
    yield Frame(0, observed, variance, belief)
    for frame, (before, tick) in enumerate(pairwise(ticks)):
        ahead = belief.predicted(
            (tick - before) / CLOCK, process_noise(tick - before, paths.agility)
        )
        growth = ahead.covariance.pp - belief.covariance.pp
        chosen = SCHEDULERS[scheduler](Prediction(frame, camera, ahead, growth))
        fovea = ahead.position[:, np.arange(runs), chosen, None]
        truth = paths.positions[tick].astype(float)
        variance = camera.variances(np.eye(targets)[chosen], fovea, truth)
        observed = observe(tick, variance)
        belief = ahead.updated(observed, variance)
        yield Frame(tick, observed, variance, belief)


def mean_errors(
    paths: Paths, camera: CameraModel, scheduler: str = "round-robin", midway: bool = False
) -> Values:
    """For each run, the mean distance in pixels from estimate to truth, over frames and targets.

    It is taken as each frame arrives or, with `midway`, half-way to the next.
    """
    lag = int(CLOCK / camera.rate / 2) if midway else 0
    misses = (
        belief.position + belief.velocity * lag / CLOCK - paths.positions[tick + lag]
        for tick, _, _, belief in follow(paths, camera, scheduler)
        if SETTLING * CLOCK <= tick < len(paths.positions) - lag
    )
    distances = [np.sqrt(np.square(miss).sum(0)).mean(-1) for miss in misses]
    if not distances:
        raise OptionError(f"the run is too short to score a frame at {camera.rate:g} Hz")
    return np.asarray(np.mean(distances, 0))


_draw = lru_cache(maxsize=1)(Paths.draw)


@dataclass(frozen=True)
class Simulation:
    """The setup of a set of runs. One seed gives every camera the same paths.

    `agility` has one value for each target.
    """

    camera: CameraModel = field(default_factory=CameraModel)
    agility: tuple[float, ...] = (1.0,) * 4
    scheduler: str = "round-robin"
    runs: int = 100
    seconds: float = 5.0
    seed: int = 0

    def errors(self, camera: CameraModel | None = None, midway: bool = False) -> Values:
        """Each run's mean error in pixels, through this simulation's camera or another."""
        paths = _draw(self.agility, self.runs, self.seconds, self.seed)
        return mean_errors(paths, camera or self.camera, self.scheduler, midway)
