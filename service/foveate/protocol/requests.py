"""What a client can say, and the size of the scene that a message brings."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator

from foveate.camera.superpixels import Fovea
from foveate.images.reader import check_limits, count_pixels
from foveate.observer.presets import preset_names
from foveate.options import MAX_SIDE, OPTIONS, Option, Options, Part, check_choice
from foveate.protocol import wire

MAX_RADIUS = 256

type Format = Literal["png", "jpeg", "webp", "npy"]
type Pictures = Literal["each", "last", "none"]
type View = Literal["reconstruction", "glimpse"]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


def option_fields(parts: Part, without: Collection[str] = ()) -> Any:
    """A model with a field for each option of these parts that a request may set."""

    def field(option: Option) -> tuple[Any, Any]:
        low, high = (None if n == math.inf else n for n in option.limits or (None, None))
        kind = option.kind | None if option.default is None else option.kind
        return kind, Field(option.default, ge=low, le=high, description=option.help)

    fields: dict[str, Any] = {
        name: field(option)
        for name, option in OPTIONS.items()
        if option.part & parts and not option.local and name not in without
    }
    return create_model("OptionFields", __base__=_OptionFields, **fields)


class _OptionFields(StrictModel):
    @field_validator("preset", check_fields=False)
    @classmethod
    def _registered(cls, preset: str) -> str:
        check_choice("preset", preset, preset_names())  # never `module:name`, which would import
        return preset

    def amend(self, options: Options) -> Options:
        """The server's options, with those that this request sets."""
        return replace(options, **{n: getattr(self, n) for n in self.model_fields_set & {*OPTIONS}})


class LoopRequest(option_fields(Part.LOOP)):  # type: ignore[misc]
    """The options of the camera and the observer, over REST and streams alike."""


class Open(LoopRequest):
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
        for name, option in OPTIONS.items():
            if held and option.part is Part.CAMERA and getattr(self, name) != option.default:
                raise ValueError(f"{name} applies to an image, not to the client's own camera")
        return self


class FoveaField(StrictModel):
    x: float
    y: float
    radius: float = Field(default=Fovea.radius, gt=0, le=MAX_RADIUS)


class Look(StrictModel):
    """Take one glimpse: at this fovea, or without one where the policy chooses."""

    type: Literal["look"] = "look"
    fovea: FoveaField | None = None


class Run(StrictModel):
    """Let the policy spend what is left of the frame's budget."""

    type: Literal["run"] = "run"
    pictures: Pictures = "each"


class Stop(StrictModel):
    """End a run. It may cross with the run's own end, so it is never out of order after one."""

    type: Literal["stop"] = "stop"


class Samples(StrictModel):
    """The answer of the client's camera to a readout: N×3 bytes."""

    type: Literal["samples"] = "samples"
    payload: wire.Payload
    noise: float = 0.0


class Show(StrictModel):
    """Ask for a picture: the reconstruction, or the last glimpse's samples where they lie."""

    type: Literal["show"] = "show"
    view: View = "reconstruction"


class Advance(StrictModel):
    """Begin the next frame. Where the server holds the camera, the payload is its image file."""

    type: Literal["advance"] = "advance"
    payload: wire.OptionalPayload = None


class Close(StrictModel):
    type: Literal["close"] = "close"


type Request = Open | Look | Run | Stop | Samples | Show | Advance | Close
_KINDS: dict[str, type[Request]] = wire.by_type(Request)


def decode(frame: wire.Frame) -> Request:
    return wire.decode(frame, _KINDS)


class SceneSize(NamedTuple):
    """The pixels that are decoded for a message, and those of the scene that is then kept."""

    decoded: int
    kept: int

    @classmethod
    def of(cls, decoded: int, size: int | None, max_pixels: int) -> SceneSize:
        """For an image that is framed to `size`, which may not take it past the limit."""
        if size:
            check_limits(size, size, max_pixels)
        return cls(decoded, size**2 if size else decoded)


def scene_size(request: Open | Advance, options: Open, max_pixels: int) -> SceneSize:
    """Refuse a scene that is too large, from no more than its file's header."""
    if request.payload is None:
        height, width = options.height or 1, options.width or 1
        check_limits(height, width, max_pixels)
        return SceneSize(0, height * width)
    return SceneSize.of(count_pixels(request.payload, max_pixels), options.size, max_pixels)
