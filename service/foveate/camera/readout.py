"""Readouts: which samples a camera is to take.

Each sensor is one subclass. It holds the geometry as plain data, and knows how to measure it
on a scene. In bytes, a readout is a header and then the sensor's own geometry:

    version u8 | height u16 | width u16 | name length u8 | sensor name | geometry
"""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

from foveate.arrays import Levels, Picture, Samples
from foveate.camera.photosites import Photosites
from foveate.errors import ReadoutError
from foveate.options import check_sides

VERSION = 1
_HEADER = struct.Struct("<BHHB")
_SENSORS: dict[bytes, type[Readout]] = {}


@dataclass(frozen=True, eq=False)
class Readout(ABC):
    """The geometry of one exposure of a scene of `height` × `width` pixels."""

    sensor: ClassVar[str]
    height: int
    width: int

    def __init_subclass__(cls) -> None:
        _SENSORS[cls.sensor.encode()] = cls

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
        """Take the samples, exactly."""

    @abstractmethod
    def draw(self, samples: Samples) -> Picture:
        """Lay each sample where it was taken, and leave the rest of the scene black."""

    @abstractmethod
    def _pack(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def _unpack(cls, height: int, width: int, geometry: bytes) -> Self: ...

    @cached_property
    def _bytes(self) -> bytes:
        name = self.sensor.encode()
        return _HEADER.pack(VERSION, self.height, self.width, len(name)) + name + self._pack()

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
            if name not in _SENSORS:
                known = ", ".join(sorted(kind.sensor for kind in _SENSORS.values()))
                raise ReadoutError(f"unknown sensor {name!r}; expected one of {known}")
            return _SENSORS[name]._unpack(height, width, geometry)
        except struct.error as error:
            raise ReadoutError(f"the readout is cut short or malformed: {error}") from error

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Readout) and self._bytes == other._bytes)

    def __reduce__(self) -> tuple[Callable[[bytes], Readout], tuple[bytes]]:
        return Readout.from_bytes, (self._bytes,)

    def __hash__(self) -> int:
        return hash(self._bytes)


def check_size(found: tuple[int, int], expected: tuple[int, int]) -> None:
    """Refuse a readout that was made for a scene of another height and width."""
    if found != expected:
        raise ReadoutError(
            f"the readout is for a scene of {found[0]}×{found[1]}, not {expected[0]}×{expected[1]}"
        )
