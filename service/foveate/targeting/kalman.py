"""A Kalman filter for constant velocity, on any number of targets and axes at once.

Axes are independent, so each has a state (p, v) and a 2×2 covariance P. With F = [[1, t], [0, 1]]
and H = [1, 0]:

    predict:  x ← F·x,            P ← F·P·Fᵀ + Q
    update:   x ← x + K (z − p),  P ← P − K·H·P,    K = P·Hᵀ / (H·P·Hᵀ + R)

R is given with each observation, so that it can follow the resolution where the target was seen.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Values = NDArray[np.float64]
"""One number for each target or axis, in any shapes that broadcast together."""


class Covariance(NamedTuple):
    """The variance of position, its covariance with velocity, and the variance of velocity."""

    pp: Values
    pv: Values
    vv: Values

    def predicted(self, t: float | Values, q: Covariance) -> Covariance:
        pp, pv, vv = self
        return Covariance(pp + t * (2 * pv + t * vv) + q.pp, pv + t * vv + q.pv, vv + q.vv)

    def updated(self, r: float | Values) -> Covariance:
        pp, pv, vv = self
        kept = r / (pp + r)
        return Covariance(kept * pp, kept * pv, vv - pv**2 / (pp + r))


@dataclass(frozen=True, eq=False)
class Belief:
    """The filter's state: its estimates, and their covariance."""

    position: Values
    velocity: Values
    covariance: Covariance

    def predicted(self, t: float, q: Covariance) -> Belief:
        moved = self.position + t * self.velocity
        return Belief(moved, self.velocity, self.covariance.predicted(t, q))

    def updated(self, z: Values, r: float | Values) -> Belief:
        pp, pv, _ = self.covariance
        innovation = (z - self.position) / (pp + r)
        return Belief(
            self.position + pp * innovation,
            self.velocity + pv * innovation,
            self.covariance.updated(r),
        )
