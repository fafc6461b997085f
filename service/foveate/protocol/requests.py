"""The messages that a client can send, and the options that any request can set."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from foveate.camera.superpixels import Fovea
from foveate.errors import check_choice
from foveate.images.reader import check_limits
from foveate.light import Coding
from foveate.observer.presets import preset_names
from foveate.options import DEFAULTS, MAX_SIDE, MOSAICS, OPTIONS, Option, Options, Part
from foveate.profiles import NAMES, is_inline
from foveate.protocol import wire

MAX_RADIUS = 256

CHOICES: dict[str, Callable[[], Collection[str]]] = {
    "preset": preset_names,
    "profile": lambda: NAMES,
}
"""The names that a request may give for a text option. Other text could name a module or a file."""

type Format = Literal["png", "jpeg", "webp", "npy"]
type Pictures = Literal["each", "last", "none"]
type View = Literal["reconstruction", "glimpse"]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class OptionRequest(StrictModel):
    """A request with options among its fields. `with_options` adds them."""

    def amend(self, options: Options) -> Options:
        """The server's options, with those that this request sets."""
        given = {name: getattr(self, name) for name in self.model_fields_set if name in OPTIONS}
        for name in given.keys() & CHOICES:
            if not (given[name] is None or (name == "profile" and is_inline(given[name]))):
                check_choice(name, given[name], CHOICES[name]())
        return replace(options, **given)


def with_options[M: OptionRequest](
    parts: Part, without: Collection[str] = (), defaults: Options = DEFAULTS
) -> Callable[[type[M]], type[M]]:
    """Gives a model a field for each option of these parts that a request may set."""
    fields: dict[str, Any] = {
        name: _field(name, replace(option, default=getattr(defaults, name)))
        for name, option in OPTIONS.items()
        if option.part & parts and not option.local and name not in without
    }
    return lambda model: create_model(model.__name__, __base__=model, **fields)


def _field(name: str, option: Option) -> tuple[Any, Any]:
    def list_choices(schema: dict[str, Any]) -> None:
        if name in CHOICES:
            schema["enum" if name == "preset" else "examples"] = list(CHOICES[name]())
        elif name == "mosaic":  # it names no file, and `Options` checks it
            schema["examples"] = list(MOSAICS)

    low, high = (None if n == math.inf else n for n in option.limits or (None, None))
    return option.kind | None if option.default is None else option.kind, Field(
        option.default,
        ge=low,
        le=high,
        description=option.help,
        json_schema_extra=list_choices,
        exclude_if=lambda value: value == option.default,  # an older server may not know the field
    )


@with_options(Part.LOOP)
class LoopRequest(OptionRequest):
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
        no_image = self.payload is None
        if [self.height is not None, self.width is not None] != [no_image] * 2:
            raise ValueError("give either an image as the payload, or a camera's height and width")
        for name, option in OPTIONS.items():
            if no_image and option.part is Part.CAMERA and getattr(self, name) != option.default:
                raise ValueError(f"{name} applies to an image, not to the client's own camera")
        return self


class FoveaField(StrictModel):
    x: float
    y: float
    radius: float = Field(default=Fovea.radius, gt=0, le=MAX_RADIUS)


class Look(StrictModel):
    """Take one glimpse: at this fovea, or without one where the policy chooses.

    With `within_budget`, a fovea that costs more than is left of the budget is not read.
    """

    type: Literal["look"] = "look"
    fovea: FoveaField | None = None
    within_budget: bool = Field(default=False, exclude_if=lambda given: not given)


class Run(StrictModel):
    """Let the policy spend what is left of the frame's budget."""

    type: Literal["run"] = "run"
    pictures: Pictures = "each"


class Stop(StrictModel):
    """End a run. It is allowed just after a run too, which may have ended in the meantime."""

    type: Literal["stop"] = "stop"


class Samples(StrictModel):
    """The answer of the client's camera to a readout: N×3 bytes."""

    type: Literal["samples"] = "samples"
    payload: wire.Payload
    noise: float = 0.0
    coding: Coding | None = Field(default=None, exclude_if=lambda coding: coding is None)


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
        """For an image of `decoded` pixels that is framed to `size`, within the limit."""
        if size:
            check_limits(size, size, max_pixels)
        return cls(decoded, size**2 if size else decoded)
