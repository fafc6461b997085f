"""The paper's three camera models: an observation's variance, and the pixels a second it costs.

A target that is seen at a resolution BW has the variance σ² / BW^exponent. The paper's exponent
is 1; it is 2 if the error of a position grows in step with the size of a pixel.
"""

from dataclasses import dataclass

import numpy as np

from foveate.camera.smooth import Acuity
from foveate.errors import check_choice, check_range
from foveate.papers.tracking.paths import CLOCK
from foveate.papers.uniform_camera import SIDE, UNIFORM_BANDWIDTH, central_fovea
from foveate.targeting.kalman import Values

MODELS = ("uniform", "simplified", "extended")


@dataclass(frozen=True)
class CameraModel:
    """`variance` is σ², in pixels², and the periphery's resolution is 1 / `df`.

    - `uniform` has that resolution everywhere: with a `df` above 1 it is evenly binned.
    - `simplified` also sees the one scheduled target at full resolution, at no cost.
    - `extended` has a smooth fovea of half-power `radius`, on the target's predicted position.
    """

    model: str = "simplified"
    df: float = 4.0
    rate: float = 250.0
    variance: float = 1.0
    exponent: int = 1
    radius: float = Acuity.radius

    def __post_init__(self) -> None:
        check_choice("camera model", self.model, MODELS)
        check_range("df", self.df, 1, SIDE)
        check_range("rate", self.rate, 1, CLOCK, "Hz")
        check_range("variance", self.variance, 1e-6, 1e6, "pixels²")
        check_range("exponent", self.exponent, 1, 2)
        Acuity(self.radius)

    @property
    def acuity(self) -> Acuity:
        return Acuity(self.radius, floor=1 / self.df)

    @property
    def relative_bandwidth(self) -> float:
        """Its pixels a second ÷ those of the uniform camera at 30 Hz."""
        if self.model == "extended":
            pixels: float = central_fovea(self.acuity).cost
        else:
            pixels = (SIDE / self.df) ** 2
        return pixels * self.rate / UNIFORM_BANDWIDTH

    @property
    def peripheral_variance(self) -> float:
        return float(self.variance * self.df**self.exponent)

    def variances(self, scheduled: Values, fovea: Values, positions: Values) -> Values:
        """R for each target. `scheduled` is 1 on the chosen one; x and y are the first axis."""
        if self.model == "extended":
            resolution = self.acuity.at(np.sqrt(np.square(positions - fovea).sum(0)))
            return np.asarray(self.variance / resolution**self.exponent)
        foveal = self.peripheral_variance if self.model == "uniform" else self.variance
        return np.where(scheduled, foveal, self.peripheral_variance)
