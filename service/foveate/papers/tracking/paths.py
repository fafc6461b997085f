"""Targets of constant velocity, nudged on one fine clock so that all frame rates see one path.

At every tick τ:    p += v·τ + a·ξ / 10,    v += a·η,    with ξ and η standard normal,

where a is the target's agility: 1 nudges its velocity by 1 pixel a second on each tick.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foveate.errors import OptionError, check_range
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.kalman import Covariance, Values

CLOCK = 1000
"""Ticks a second, and so the highest frame rate."""

SPEED = 20.0
"""Targets start anywhere in the scene, with this deviation of speed on each axis."""

POSITION_NUDGE = 0.1
MAX_TARGETS, MAX_TICKS = 100, 50_000_000


@dataclass(frozen=True, eq=False)
class Paths:
    """`positions` is ticks × 2 × runs × targets, in pixels; `agility` has one value a target."""

    positions: NDArray[np.float32]
    agility: Values
    seed: int

    @classmethod
    def draw(
        cls, agility: tuple[float, ...], runs: int = 100, seconds: float = 5.0, seed: int = 0
    ) -> Paths:
        check_agility(agility)
        check_range("runs", runs, 1, 100_000)
        check_range("seconds", seconds, 1, 600)
        shape = (round(seconds * CLOCK) + 1, 2, runs, len(agility))
        if shape[0] * runs * len(agility) > MAX_TICKS:
            raise OptionError(
                f"runs × targets × seconds must be under {MAX_TICKS // CLOCK:,}, "
                f"got {runs} × {len(agility)} × {seconds:g}"
            )
        random, nudge = np.random.default_rng(seed), np.array(agility, np.float32)
        velocities = random.standard_normal(shape, np.float32) * nudge
        velocities[0] = random.normal(0, SPEED, shape[1:])
        steps = random.standard_normal(shape, np.float32) * (POSITION_NUDGE * nudge)
        steps[0] = random.uniform(0, SIDE, shape[1:])
        steps[1:] += velocities.cumsum(0, out=velocities)[:-1] / CLOCK
        return cls(steps.cumsum(0, out=steps), np.array(agility, float), seed)


def check_agility(agility: tuple[float, ...]) -> None:
    check_range("targets", len(agility), 1, MAX_TARGETS)
    for each in agility:
        check_range("agility", each, 0.001, 1000)


def process_noise(ticks: float | Values, agility: Values) -> Covariance:
    """Q over n ticks. The nudge j ticks before the end moves the target by j·τ times itself."""
    n, power = ticks, agility**2
    sum_j, sum_j2 = n * (n - 1) / 2, n * (n - 1) * (2 * n - 1) / 6
    return Covariance(
        power * (n * POSITION_NUDGE**2 + sum_j2 / CLOCK**2), power * sum_j / CLOCK, power * n
    )
