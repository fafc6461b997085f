"""Profiles: physical cameras, in the terms of EMVA 1288. Ours are the TOML files in this folder."""

import json
import math
import os
import tomllib
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from foveate.errors import OptionError, check_choice, check_range
from foveate.files import read_text
from foveate.light import Coding, Floats

ColourFilter = Literal["rgb", "bayer", "monochrome"]

_FOLDER = Path(__file__).parent
NAMES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))

_LIMITS: dict[str, tuple[type, float, float, str]] = {
    "electrons": (float, 1, 1e9, "electrons"),
    "full_well": (float, 1, 1e9, "electrons"),
    "read_noise": (float, 0, 1e4, "electrons"),
    "bit_depth": (int, 4, 24, "bits"),
    "windows": (int, 1, 1e9, ""),
    "exposures": (int, 1, 1e6, ""),
    "latency": (float, 0, 100, "frames"),
    "motion": (float, 0, 64, "pixels a frame"),
    "frame_time": (float, 0, 60, "seconds"),
    "row_time": (float, 0, 0.1, "seconds"),
    "conversion_energy": (float, 0, 1e9, "picojoules"),
    "link_energy": (float, 0, 1e9, "picojoules"),
    "operation_energy": (float, 0, 1e6, "picojoules"),
}
_MID_GREY, _LEVELS_A_LIGHT = 0.18, 294
"""A reference light level, and the slope of the sRGB curve there."""


@dataclass(frozen=True)
class Profile:
    """A physical camera. A field that is None has no limit, and the defaults are the ideal camera.

    docs/cameras.md gives each field's meaning and unit.
    """

    name: str = "custom"
    colour_filter: ColourFilter = "rgb"
    coding: Coding = "light"

    electrons: float | None = None
    full_well: float | None = None
    read_noise: float = 0.0
    bit_depth: int | None = None

    bins: tuple[int, ...] | None = None
    windows: int | None = None
    exposures: int | None = None
    latency: float = 0.0

    frame_time: float = 0.0
    row_time: float = 0.0
    motion: float = 0.0

    conversion_energy: float = 50.0
    link_energy: float = 100.0
    operation_energy: float = 0.3

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise OptionError(f"name must be text, got {self.name!r}")
        check_choice("colour_filter", self.colour_filter, get_args(ColourFilter))
        check_choice("coding", self.coding, get_args(Coding))
        for name, limits in _LIMITS.items():
            if (value := getattr(self, name)) is not getattr(Profile, name):
                object.__setattr__(self, name, _number(name, value, *limits))
        if self.bins is not None:
            if not (isinstance(self.bins, tuple | list) and self.bins):
                raise OptionError(
                    f"bins must be a list of sides, such as [1, 2], got {self.bins!r}"
                )
            sides = {_number("bins", side, int, 1, 256, "pixels") for side in self.bins}
            object.__setattr__(self, "bins", tuple(sorted(sides)))
        if self.read_noise and not self.signal(1):
            raise OptionError("read_noise needs a light level: give electrons too")
        if self.full_well and self.read_noise >= self.full_well:
            raise OptionError(f"read_noise must be below full_well, got {self.read_noise:g}")

    @staticmethod
    def load(source: ProfileSource) -> Profile:
        """One of ours by its name, the profile in a TOML file, or a JSON object of fields."""
        if isinstance(source, Profile):
            return source
        if source in NAMES:
            return _shipped(source)
        try:
            if is_inline(source):
                return _from_fields(json.loads(str(source)))
            if os.path.lexists(path := Path(str(source))):
                return _from_fields({"name": str(path)} | tomllib.loads(read_text(path)))
        except (ValueError, RecursionError) as error:  # from our checks and from the parsers
            raise OptionError(f"the profile {source!s:.200}: {error}") from error
        raise OptionError(
            f"unknown profile {source!s:.200}; expected a TOML file or one of {', '.join(NAMES)}"
        )

    @property
    def shares_time(self) -> bool:
        """Whether more exposures cost light, let the scene move, or are limited."""
        return bool(self.signal(1) or self.motion or self.exposures)

    def has_bin(self, side: int) -> bool:
        return self.bins is None or side in self.bins

    def signal(self, exposure: float) -> float:
        """The electrons that white gives a photosite in this share of a frame, or 0 for no limit.

        An exposure that would overflow the well is cut short.
        """
        electrons = min((self.electrons or math.inf) * exposure, self.full_well or math.inf)
        return electrons if math.isfinite(electrons) else 0.0

    def noise(self, exposure: float, photosites: float | Floats) -> float:
        """The noise of mid-grey samples that bin this many `photosites`, in grey levels."""
        variance = 4.0**-self.bit_depth / 12 if self.bit_depth else 0.0
        if signal := self.signal(exposure):
            white = signal * np.asarray(photosites)
            variance += float(np.mean((_MID_GREY * white + self.read_noise**2) / white**2))
        return _LEVELS_A_LIGHT * math.sqrt(variance)

    def drift(self, exposures: int) -> float:
        """The pixels that the scene moves between the first and the last of a frame's exposures."""
        return self.motion * (exposures - 1) * (1 / exposures + self.latency)


type ProfileSource = Profile | str | os.PathLike[str]


def _number(name: str, value: Any, kind: type, low: float, high: float, unit: str) -> Any:
    if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
        raise OptionError(f"{name} must be a {'whole ' * (kind is int)}number, got {value!r}")
    check_range(name, number := kind(value), low, high, unit)
    return number


def is_inline(source: object) -> bool:
    """Whether this is a profile's own text, and so names no file."""
    return isinstance(source, str) and source.startswith("{")


@cache
def _shipped(name: str) -> Profile:
    return Profile(name, **tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8")))


def _from_fields(given: dict[str, Any]) -> Profile:
    for key in given:
        check_choice("field", key, [each.name for each in fields(Profile)])
    return Profile(**given)
