"""Readouts: which samples a camera is to take.

Each sensor is one registered subclass. It holds the geometry as plain data, and knows how to
measure it on a scene. In bytes, a readout is a header and then the sensor's geometry:

    version u8 | height u16 | width u16 | name length u8 | sensor name | geometry

That is version 1. A readout that sets its `exposure` or `colours` is of version 2, which has
`exposure f32 | colours u8` before the geometry.
"""

import json
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from operator import methodcaller
from typing import Any, ClassVar, Self, cast

import numpy as np

from foveate.arrays import Levels, Picture, Samples
from foveate.errors import OptionError, ReadoutError
from foveate.light import SRGB, Floats, ToneCurve
from foveate.options import check_sides
from foveate.plugins import load_installed_plugins

_HEADER = struct.Struct("<BHHB")
_SETTINGS = struct.Struct("<fB")
_SENSORS: dict[str, type[Readout]] = {}


class Colours(IntEnum):
    """What each sample of a readout holds."""

    RGB = 0
    """Red, green and blue, from a sensor that has all three at every pixel."""
    GREY = 1
    """One value: all the photosites of its bin together, whatever their colour."""
    PLANES = 2
    """Red, green and blue through a Bayer filter, which takes three conversions."""
    MOSAIC = 3
    """One value: the colour that an RGGB mosaic has at its place on a grid of even bins."""


class Photosites:
    """A scene's pixels, and whatever a sensor works out from them once for all its glimpses.

    A sensor that bins takes its means between `curve.decode` and `curve.encode`. `effects` are
    motion and the colour filter. They look up to `reach` pixels away, and are applied only to what
    is read.
    """

    def __init__(
        self,
        scene: Picture,
        curve: ToneCurve = SRGB,
        effects: Sequence[Callable[[Picture], Picture]] = (),
        reach: int = 0,
    ) -> None:
        self.curve, self._scene, self._effects, self._reach = curve, scene, effects, reach
        self._prepared: dict[Callable[[Picture], Any], Any] = {}

    @cached_property
    def pixels(self) -> Picture:
        return self.region(0, 0, *self._scene.shape[:2])

    def region(self, top: int, left: int, bottom: int, right: int) -> Picture:
        """A part of `pixels`, for which the rest is not worked out."""
        # Whole 2×2 blocks, so that the colour filter lies as it does on the whole scene.
        y, x = (max(start - self._reach, 0) // 2 * 2 for start in (top, left))
        part = self._scene[y : bottom + self._reach + 1, x : right + self._reach + 1]
        for effect in self._effects:
            part = effect(part)
        return part[top - y : bottom - y, left - x : right - x]

    def prepared[T](self, prepare: Callable[[Picture], T]) -> T:
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self.pixels)
        return cast(T, self._prepared[prepare])


@dataclass(frozen=True, eq=False)
class Readout(ABC):
    """The geometry of one exposure of a scene of `height` × `width` pixels.

    `exposure` is its share of the frame's time. The observer sets that and `colours` to suit the
    camera's profile.
    """

    sensor: ClassVar[str]
    height: int
    width: int
    _: KW_ONLY
    exposure: float = 1.0
    colours: Colours = Colours.RGB

    def __post_init__(self) -> None:
        check_sides(self.height, self.width)
        if not 0 < self.exposure <= 1:
            raise ReadoutError(f"exposure must be a share of the frame, got {self.exposure}")
        object.__setattr__(self, "exposure", float(np.float32(self.exposure)))  # as in its bytes

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of samples that the camera gives for this readout."""

    @property
    def channels(self) -> int:
        """The values in each sample."""
        return 1 if self.colours in (Colours.GREY, Colours.MOSAIC) else 3

    @property
    def cost(self) -> int:
        """The pixels read that the ledger charges. On a Bayer sensor, each conversion is one."""
        return self.count * (3 if self.colours == Colours.PLANES else 1)

    @property
    def rows_read(self) -> int:
        """The rows of samples that the sensor selects, one after another."""
        return self.height

    @property
    def windows(self) -> int:
        """The rectangles, each evenly binned, that it takes to read this."""
        return self.count

    @property
    def bin_sides(self) -> Sequence[int]:
        """The sides of bins that the sensor must have for this."""
        return ()

    @property
    def grids(self) -> Sequence[tuple[int, int]]:
        """If the samples lie in evenly binned rectangles, the rows and columns of each in turn."""
        return ()

    def on_grids(self, samples: Samples) -> list[Picture]:
        """The samples of each of the `grids`, as a small picture."""
        parts = np.split(samples, np.cumsum([rows * columns for rows, columns in self.grids]))
        return [part.reshape(*grid, -1) for grid, part in zip(self.grids, parts, strict=False)]

    def areas(self) -> float | Floats:
        """The pixels that are binned into a sample: one figure for all, or N×1."""
        return 1.0

    @abstractmethod
    def measure(self, photosites: Photosites) -> Levels:
        """The `count` samples, before noise and rounding."""

    @abstractmethod
    def draw(self, samples: Samples) -> Picture:
        """Lay each sample where it was taken, and leave the rest of the scene black."""

    def pack(self) -> bytes:
        """The sensor's own geometry. By default, its fields as a JSON list."""
        own = [getattr(self, each.name) for each in fields(self)[len(fields(Readout)) :]]
        return json.dumps(own, default=methodcaller("tolist")).encode()

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        """The inverse of `pack`."""
        return cls(height, width, *_with_tuples(json.loads(geometry)))

    @cached_property
    def _bytes(self) -> bytes:
        name, plain = self.sensor.encode(), (self.exposure, self.colours) == (1, Colours.RGB)
        settings = b"" if plain else _SETTINGS.pack(self.exposure, self.colours)
        header = _HEADER.pack(1 if plain else 2, self.height, self.width, len(name))
        return header + name + settings + self.pack()

    def to_bytes(self) -> bytes:
        return self._bytes

    @staticmethod
    def from_bytes(data: bytes, size: tuple[int, int] | None = None) -> Readout:
        """Parse a readout. With `size`, one for any other scene is refused before it is built."""
        try:
            version, height, width, length = _HEADER.unpack_from(data)
            if version not in (1, 2):
                raise ReadoutError(f"expected a readout of version 1 or 2, got {version}")
            if size is not None:
                check_size((height, width), size)
            name, geometry = data[_HEADER.size :][:length], data[_HEADER.size + length :]
            kind = _find_sensor(name.decode(errors="replace"))
            if version == 1:
                return kind.unpack(height, width, geometry)
            settings = _SETTINGS.unpack_from(geometry)
            return _unpacked(kind, height, width, geometry[_SETTINGS.size :], *settings)
        except (struct.error, json.JSONDecodeError) as error:
            raise ReadoutError(f"the readout is cut short or malformed: {error}") from error

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Readout) and self._bytes == other._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        size, settings = (self.height, self.width), (self.exposure, self.colours)
        return _unpacked, (type(self), *size, self.pack(), *settings)

    def __hash__(self) -> int:
        return hash(self._bytes)


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _unpacked(
    kind: type[Readout], height: int, width: int, geometry: bytes, exposure: float, colours: int
) -> Readout:
    if colours not in Colours:
        raise ReadoutError(f"a readout's colours must be 0 to {max(Colours)}, got {colours}")
    readout = kind.unpack(height, width, geometry)
    return replace(readout, exposure=exposure, colours=Colours(colours))


def register_sensor[R: Readout](name: str) -> Callable[[type[R]], type[R]]:
    """A class decorator that names a sensor, so that its readouts can be read from bytes."""

    def register(kind: type[R]) -> type[R]:
        if repr(_SENSORS.get(name, kind)) != repr(kind):  # a notebook may define its class again
            raise OptionError(f"the sensor name {name!r} is taken by {_SENSORS[name].__name__}")
        kind.sensor, _SENSORS[name] = name, kind
        return kind

    return register


def _find_sensor(name: str) -> type[Readout]:
    if name not in _SENSORS:
        load_installed_plugins()
    if name not in _SENSORS:
        raise ReadoutError(
            f"unknown sensor {name!r}; expected one of {', '.join(_SENSORS)}, "
            "or import the module that registers it"
        )
    return _SENSORS[name]


def check_size(found: tuple[int, int], expected: tuple[int, int]) -> None:
    """Refuse a readout that was made for a scene of another height and width."""
    if found != expected:
        raise ReadoutError(
            f"the readout is for a scene of {found[0]}×{found[1]}, not {expected[0]}×{expected[1]}"
        )
