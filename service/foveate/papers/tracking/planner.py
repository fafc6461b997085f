"""Choosing the downsampling factor (DF) and frame rate that track best on a given bandwidth.

A filter's covariance does not depend on what it observes, so no path need be drawn: it is run to
its steady state under round-robin, and a round Gaussian error has the mean length √(π·P / 2).
The error is taken midway between frames: taken as they arrive, one sharp frame a second would win.
"""

import math
from dataclasses import dataclass

import numpy as np

from foveate.errors import OptionError, check_range
from foveate.papers.tracking.cameras import CameraModel
from foveate.papers.tracking.paths import CLOCK, check_agility, process_noise
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.kalman import Covariance

FOVEA = 32
"""The side of the fovea, whose pixels are charged. Without that, a larger DF would always win."""

_FACTORS = np.arange(1.0, 17.0)
_FRAMES = 2000


@dataclass(frozen=True)
class Plan:
    df: int
    rate: float
    bandwidth: float
    mean_error: float


def plans(
    bandwidth: float, agility: tuple[float, ...], variance: float = 1.0, exponent: int = 1
) -> list[Plan]:
    """For each DF from 1 to 16, the highest frame rate that `bandwidth` pixels a second buy."""
    check_agility(agility)
    check_range("bandwidth", bandwidth, 1, 1e15, "pixels a second")
    pixels = FOVEA**2 + (SIDE**2 - FOVEA**2) / _FACTORS**2
    if bandwidth < pixels.min():
        raise OptionError(
            f"a bandwidth of {bandwidth:,g} pixels a second buys less than a frame a second; "
            f"the least is {pixels.min():,g}"
        )
    factors, pixels = _FACTORS[pixels <= bandwidth], pixels[pixels <= bandwidth]
    rates = np.minimum(bandwidth / pixels, CLOCK)
    cameras = [CameraModel(df=df, variance=variance, exponent=exponent) for df in factors]
    peripheral = np.array([[camera.peripheral_variance] for camera in cameras])
    noise = process_noise(CLOCK / rates[:, None], np.array(agility))
    lag = np.floor(CLOCK / rates[:, None] / 2)
    drift = process_noise(lag, np.array(agility))
    turns, spread = np.eye(len(agility)), np.zeros_like(noise.pp)
    covariance = Covariance(spread + peripheral, spread, spread + 1)
    for frame in range(_FRAMES + len(turns)):
        r = np.where(turns[frame % len(turns)], variance, peripheral)
        covariance = covariance.predicted(1 / rates[:, None], noise).updated(r)
        if frame >= _FRAMES:
            midway = covariance.predicted(lag / CLOCK, drift)
            spread = spread + np.sqrt(math.pi / 2 * midway.pp) / len(turns)
    return [
        Plan(int(df), float(rate), float(rate * each), float(error))
        for df, rate, each, error in zip(factors, rates, pixels, spread.mean(-1), strict=True)
    ]


def plan(
    bandwidth: float, agility: tuple[float, ...], variance: float = 1.0, exponent: int = 1
) -> Plan:
    """The plan with the least error. `agility` has one value for each target."""
    return min(plans(bandwidth, agility, variance, exponent), key=lambda each: each.mean_error)
