"""Readouts: which samples a camera is to take.

Each sensor is one registered subclass. It holds the geometry as plain data, and knows how to
measure it on a scene. In bytes, a readout is a header and then the sensor's geometry:

    version u8 | height u16 | width u16 | name length u8 | sensor name | geometry
"""

import json
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from operator import methodcaller
from typing import Any, ClassVar, Self, cast

from foveate.arrays import Levels, Picture, Samples
from foveate.errors import OptionError, ReadoutError
from foveate.options import check_sides
from foveate.plugins import load_installed_plugins

VERSION = 1
_HEADER = struct.Struct("<BHHB")
_SENSORS: dict[str, type[Readout]] = {}


class Photosites:
    """A scene's pixels, and whatever a sensor works out from them once for all its glimpses."""

    def __init__(self, pixels: Picture) -> None:
        self.pixels = pixels
        self._prepared: dict[Callable[[Picture], Any], Any] = {}

    def prepared[T](self, prepare: Callable[[Picture], T]) -> T:
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self.pixels)
        return cast(T, self._prepared[prepare])


@dataclass(frozen=True, eq=False)
class Readout(ABC):
    """The geometry of one exposure of a scene of `height` × `width` pixels."""

    sensor: ClassVar[str]
    height: int
    width: int

    def __post_init__(self) -> None:
        check_sides(self.height, self.width)

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of samples that the camera gives for this readout."""

    @property
    def cost(self) -> int:
        """The pixels read that the ledger charges: one a sample, unless the sensor is modelled."""
        return self.count

    @abstractmethod
    def measure(self, photosites: Photosites) -> Levels:
        """The `count` samples, before noise and rounding."""

    @abstractmethod
    def draw(self, samples: Samples) -> Picture:
        """Lay each sample where it was taken, and leave the rest of the scene black."""

    def pack(self) -> bytes:
        """The sensor's own geometry. By default, its fields as a JSON list."""
        return json.dumps(astuple(self)[2:], default=methodcaller("tolist")).encode()

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        """The inverse of `pack`."""
        return cls(height, width, *json.loads(geometry))

    @cached_property
    def _bytes(self) -> bytes:
        name = self.sensor.encode()
        return _HEADER.pack(VERSION, self.height, self.width, len(name)) + name + self.pack()

    def to_bytes(self) -> bytes:
        return self._bytes

    @staticmethod
    def from_bytes(data: bytes, size: tuple[int, int] | None = None) -> Readout:
        """Parse a readout. With `size`, one for any other scene is refused before it is built."""
        try:
            version, height, width, length = _HEADER.unpack_from(data)
            if version != VERSION:
                raise ReadoutError(f"expected a readout of version {VERSION}, got {version}")
            if size is not None:
                check_size((height, width), size)
            name, geometry = data[_HEADER.size :][:length], data[_HEADER.size + length :]
            return _find_sensor(name.decode(errors="replace")).unpack(height, width, geometry)
        except (struct.error, json.JSONDecodeError) as error:
            raise ReadoutError(f"the readout is cut short or malformed: {error}") from error

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Readout) and self._bytes == other._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).unpack, (self.height, self.width, self.pack())

    def __hash__(self) -> int:
        return hash(self._bytes)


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
        raise ReadoutError(f"unknown sensor {name!r}; expected one of {', '.join(_SENSORS)}")
    return _SENSORS[name]


def check_size(found: tuple[int, int], expected: tuple[int, int]) -> None:
    """Refuse a readout that was made for a scene of another height and width."""
    if found != expected:
        raise ReadoutError(
            f"the readout is for a scene of {found[0]}×{found[1]}, not {expected[0]}×{expected[1]}"
        )
