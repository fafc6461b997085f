"""The options of a run, each declared once, in `Options`.

The library's keywords, the command line's flags, the service's queries and stream messages, and
the record in a report are all made from that class.
"""

import math
import zlib
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from enum import Flag, auto
from functools import wraps
from inspect import Parameter, Signature, signature
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from foveate.errors import OptionError, check_choice, check_range
from foveate.profiles import Profile, ProfileSource

if TYPE_CHECKING:
    from foveate.observer.networks.models import ModelSource
    from foveate.observer.policies import PolicySource
    from foveate.observer.presets import PresetSource

MIN_BUDGET = 0.001
MAX_SIDE, MAX_SIZE = 65535, 4096
MOSAICS = "RGGB", "BGGR", "GRBG", "GBRG"
CPU = "CPUExecutionProvider"


class Part(Flag):
    """The part of a run that an option sets. An interface takes the options of its own parts."""

    NONE = 0
    CAMERA = auto()
    OBSERVER = auto()
    CLASSIFIER = auto()
    LOOP = CAMERA | OBSERVER
    ALL = LOOP | CLASSIFIER


@dataclass(frozen=True)
class Option:
    """How an option is given as text, and checked.

    A `local` one names files or code on this machine, so a request to the service cannot set it.
    """

    part: Part
    kind: type
    default: Any
    help: str
    limits: tuple[float, float] | None = None
    local: bool = False

    def checked(self, name: str, value: Any) -> Any:
        if self.limits is None or value is self.default:
            return value
        whole = self.kind is int
        if not isinstance(value, Integral if whole else Real):
            raise OptionError(f"{name} must be a {'whole ' * whole}number, got {value!r}")
        low, high = self.limits
        check_range(name, round(self.kind(value), 7), low, high)  # a float32 is a little inexact
        return self.kind(min(max(self.kind(value), low), high))


def _option(*arguments: Any, local: bool = False) -> Any:
    option = replace(Option(*arguments), local=local)
    return field(default=option.default, metadata={"option": option})


@dataclass(frozen=True)
class Options:
    """All that describes a run, apart from its scene and the model behind it."""

    budget: float | None = _option(
        Part.OBSERVER,
        float,
        None,
        "The share of the pixels to read. By default, the preset's own.",
        (MIN_BUDGET, 1),
    )
    preset: PresetSource = _option(
        Part.OBSERVER, str, "default", "The sensor, policy and reconstructor, by name."
    )
    seed: int = _option(Part.LOOP, int, 0, "Seeds every random draw.", (0, math.inf))
    size: int | None = _option(
        Part.CAMERA,
        int,
        None,
        "First resize and crop the image to this side, as a classifier would.",
        (1, MAX_SIZE),
    )
    bit_depth: int | None = _option(
        Part.CAMERA,
        int,
        None,
        "The bits in use in an image of more than 8 bits, if its file does not declare them.",
        (1, 32),
    )
    mosaic: str | None = _option(
        Part.CAMERA,
        str,
        None,
        f"The image is a bare raw mosaic, with this Bayer pattern: {', '.join(MOSAICS)}.",
    )
    profile: ProfileSource | None = _option(
        Part.LOOP, str, None, "The physical camera: a profile's name, a TOML file or a JSON object."
    )
    noise: float = _option(
        Part.CAMERA, float, 0.0, "The read noise on each sample, in grey levels.", (0, 64)
    )
    shake: int = _option(
        Part.CAMERA, int, 0, "The largest shift between glimpses, in pixels.", (0, 16)
    )
    models: ModelSource = _option(
        Part.OBSERVER, Path, None, "A folder of your own models, from foveate train.", local=True
    )
    provider: str = _option(
        Part.OBSERVER, str, CPU, "ONNX Runtime's execution provider.", local=True
    )
    policy: PolicySource | None = _option(
        Part.OBSERVER,
        str,
        None,
        "Your own saccade policy: module:name or an ONNX file.",
        local=True,
    )
    early_stop: bool = _option(
        Part.CLASSIFIER,
        bool,
        False,
        "Read in steps, and stop once the classifier is sure.",
    )

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.checked(name, getattr(self, name)))
        if self.mosaic is not None:
            object.__setattr__(self, "mosaic", pattern := str(self.mosaic).upper())
            check_choice("mosaic", pattern, MOSAICS)
        if self.profile is not None:
            object.__setattr__(self, "profile", Profile.load(self.profile))

    @property
    def camera(self) -> Profile:
        """The profile, which was loaded when these options were made, or else the ideal camera."""
        return Profile.load(self.profile or "ideal")

    def seeded_by(self, pixels: bytes) -> Self:
        """With a seed of this image's own, so that a batch does not share one draw of noise."""
        return replace(self, seed=self.seed + zlib.crc32(pixels))

    def record(self) -> dict[str, Any]:
        """The options as JSON values, for a report. An object is given by its name."""
        values = ((name, getattr(self, name)) for name in OPTIONS)
        return {
            name: value
            if isinstance(value, str | float | int | None)
            else getattr(value, "__name__", str(value))
            for name, value in values
        } | {"profile": self.camera.name, "camera": asdict(self.camera)}


OPTIONS: Mapping[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}
DEFAULTS = Options()


def takes_options[R](
    *positional: str,
    parts: Part = Part.LOOP,
    without: Collection[str] = (),
    annotate: Callable[[str], Any] | None = None,
    defaults: Options = DEFAULTS,
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Let callers fill a function's parameter `options` with keywords, one for each option.

    The options in `positional` take the place of that parameter. Those of `parts` become keywords,
    except for those in `without`. Callers may also give a whole `options=`, which keywords amend.
    A command gives `annotate`, which makes an option's flag from its name.
    """

    def parameter(name: str, kind: Any) -> Parameter:
        annotation = annotate(name) if annotate else Options.__dataclass_fields__[name].type
        return Parameter(name, kind, default=getattr(defaults, name), annotation=annotation)

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        own = signature(function, annotation_format=Format.FORWARDREF)
        skipped = {*positional, *without, *own.parameters}
        keywords = [name for name in OPTIONS if OPTIONS[name].part & parts and name not in skipped]
        parameters, place = list(own.parameters.values()), list(own.parameters).index("options")
        whole = parameters[place].replace(kind=Parameter.KEYWORD_ONLY, default=defaults)
        parameters[place : place + 1] = (
            parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in positional
        )
        parameters += (parameter(name, Parameter.KEYWORD_ONLY) for name in keywords)
        public = Signature(
            parameters if annotate else [*parameters, whole],
            return_annotation=own.return_annotation,
        )
        names = own.parameters.keys()

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> R:
            if len(args) <= place and "options" in kwargs and kwargs.keys() <= names:  # as declared
                return function(*args, **kwargs)
            given = public.bind(*args, **kwargs).arguments
            changes = {name: given.pop(name) for name in (*positional, *keywords) if name in given}
            options = given.pop("options", defaults)
            return function(**given, options=replace(options, **changes) if changes else options)

        call.__signature__ = public  # type: ignore[attr-defined]
        return call

    return decorate


def check_sides(height: int, width: int) -> tuple[int, int]:
    if not all(isinstance(side, Integral) and 0 < side <= MAX_SIDE for side in (height, width)):
        raise OptionError(f"a scene's sides must be 1 to {MAX_SIDE} pixels, got {height}×{width}")
    return int(height), int(width)


def allowance(budget: float, height: int, width: int) -> int:
    """The samples that a budget buys on a scene of this size."""
    return math.floor(budget * (height * width))
