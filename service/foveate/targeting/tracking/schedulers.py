"""Schedulers: which target gets the fovea in each frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foveate.targeting.kalman import Belief, Values
from foveate.targeting.tracking.cameras import CameraModel


@dataclass(frozen=True, eq=False)
class Prospect:
    """What a scheduler knows before a frame: the prediction, and how much its variance grew."""

    frame: int
    camera: CameraModel
    belief: Belief
    growth: Values


type Scheduler = Callable[[Prospect], NDArray[np.intp]]
"""Gives one target's index for each run."""


def round_robin(prospect: Prospect) -> NDArray[np.intp]:
    runs, targets = prospect.growth.shape
    return np.full(runs, prospect.frame % targets)


def most_uncertainty(prospect: Prospect) -> NDArray[np.intp]:
    """The fovea that removes most error from all targets, for as long as the gain will last:

        argmax Σ (√P_periphery − √P_fovea) · P / ΔP.

    P / ΔP is the frames that a target takes to regain its variance. Without it, an agile target
    would take every fovea and waste most of each.
    """
    camera, position = prospect.camera, prospect.belief.position
    variance = prospect.belief.covariance.pp[:, None]  # runs × foveae × targets

    def error(r: float | Values) -> Values:
        return np.sqrt(variance * r / (variance + r))

    r = camera.variances(np.eye(position.shape[-1]), position[..., None], position[:, :, None])
    removed = error(camera.peripheral_variance) - error(r)
    return np.asarray((removed * variance / prospect.growth[:, None]).sum(-1).argmax(-1))


SCHEDULERS: dict[str, Scheduler] = {"round-robin": round_robin, "uncertainty": most_uncertainty}
