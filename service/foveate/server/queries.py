"""The options that requests take in their query strings."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from foveate.camera.fovea import Fovea
from foveate.images.framing import MAX_SIZE
from foveate.observer.presets import PRESETS, find_preset
from foveate.options import MIN_BUDGET


class SceneQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    preset: str = Field("default", json_schema_extra={"enum": list(PRESETS)})
    budget: float | None = Field(
        None,
        ge=MIN_BUDGET,
        le=1,
        description="The share of pixels to read; by default the preset's.",
    )
    seed: int = Field(0, ge=0)
    size: int | None = Field(
        None,
        ge=1,
        le=MAX_SIZE,
        description="First resize and crop to this side, as a classifier would.",
    )

    @field_validator("preset")
    @classmethod
    def _known(cls, preset: str) -> str:
        find_preset(preset)
        return preset


class GlimpseQuery(SceneQuery):
    x: float | None = Field(
        None, description="The fovea's centre from the left; by default the middle."
    )
    y: float | None = Field(
        None, description="The fovea's centre from the top; by default the middle."
    )
    radius: float = Field(Fovea.radius, gt=0, le=256, description="The fovea's radius, in pixels.")

    def fovea(self, height: int, width: int) -> Fovea:
        x, y = width / 2 if self.x is None else self.x, height / 2 if self.y is None else self.y
        return Fovea(x, y, self.radius)
