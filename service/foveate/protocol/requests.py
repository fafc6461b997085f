"""What a client can say."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from foveate.camera.fovea import Fovea
from foveate.images.framing import MAX_SIZE
from foveate.observer.presets import PRESETS, find_preset
from foveate.options import MAX_SIDE, MIN_BUDGET
from foveate.protocol import wire

MAX_RADIUS = 256

type Format = Literal["png", "jpeg", "webp", "npy"]
type Pictures = Literal["each", "last", "none"]
type View = Literal["reconstruction", "glimpse"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class SceneOptions(Strict):
    """How to look at a scene, over REST and streams alike."""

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


class Open(SceneOptions):
    """Begin, with an image file as the payload or with the sides of the client's own camera."""

    type: Literal["open"] = "open"
    payload: wire.OptionalPayload = None
    height: int | None = Field(default=None, ge=1, le=MAX_SIDE)
    width: int | None = Field(default=None, ge=1, le=MAX_SIDE)
    video: bool = False
    track: bool = False
    rate: float | None = None
    exposure: float = 0.0
    format: Format = "png"

    @model_validator(mode="after")
    def _one_camera(self) -> Self:
        held = self.payload is None
        if [self.height is not None, self.width is not None] != [held, held]:
            raise ValueError("give either an image as the payload, or a camera's height and width")
        if held and self.size:
            raise ValueError("size applies to an image, not to the client's own camera")
        return self


class Spot(Strict):
    x: float
    y: float
    radius: float = Field(default=Fovea.radius, gt=0, le=MAX_RADIUS)


class Look(Strict):
    """Take one glimpse: at this fovea, or without one where the policy chooses."""

    type: Literal["look"] = "look"
    fovea: Spot | None = None


class Run(Strict):
    """Let the policy spend what is left of the frame's budget."""

    type: Literal["run"] = "run"
    pictures: Pictures = "each"


class Stop(Strict):
    """End a run. It may cross with the run's own end, so it is never out of order after one."""

    type: Literal["stop"] = "stop"


class Samples(Strict):
    """The answer of the client's camera to a readout: N×3 bytes."""

    type: Literal["samples"] = "samples"
    payload: wire.Payload
    noise: float = 0.0


class Show(Strict):
    """Ask for a picture: the reconstruction, or the last glimpse's samples where they lie."""

    type: Literal["show"] = "show"
    view: View = "reconstruction"


class Advance(Strict):
    """Begin the next frame. Where the server holds the camera, the payload is its image file."""

    type: Literal["advance"] = "advance"
    payload: wire.OptionalPayload = None


class Close(Strict):
    type: Literal["close"] = "close"


type Request = Open | Look | Run | Stop | Samples | Show | Advance | Close
_KINDS: dict[str, type[Request]] = wire.by_type(Request)


def decode(frame: wire.Frame) -> Request:
    return wire.decode(frame, _KINDS)
