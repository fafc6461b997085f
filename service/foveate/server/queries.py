"""The options that requests take in their query strings."""

from pydantic import Field

from foveate.camera.fovea import Fovea
from foveate.ledger import Link
from foveate.protocol.requests import MAX_RADIUS, SceneOptions, Strict


class GlimpseQuery(SceneOptions):
    x: float | None = Field(
        None, description="The fovea's centre from the left; by default the middle."
    )
    y: float | None = Field(
        None, description="The fovea's centre from the top; by default the middle."
    )
    radius: float = Field(
        Fovea.radius, gt=0, le=MAX_RADIUS, description="The fovea's radius, in pixels."
    )

    def fovea(self, height: int, width: int) -> Fovea:
        x, y = width / 2 if self.x is None else self.x, height / 2 if self.y is None else self.y
        return Fovea(x, y, self.radius)


class LinkQuery(Strict):
    rate: float = Field(Link.rate, description="Pixels a second, for sensor time.")
    exposure: float = Field(Link.exposure, description="Seconds for each glimpse, for sensor time.")
