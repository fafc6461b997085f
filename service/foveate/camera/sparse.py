"""The sparse sensor: one rectangle read whole, and single pixels drawn at random from the rest.

The fovea's samples come first and then the periphery's, each in row order. The geometry in bytes:

    top u16 | left u16 | rows u16 | columns u16 | periphery u32 | key u32

The key names a shuffle of the pixels, and the periphery is the first `periphery` of them that lie
outside the fovea. It is plain 32-bit arithmetic, so every machine and language draws the same.
"""

import struct
from dataclasses import astuple, dataclass
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Levels, Mask, Picture, Samples
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.errors import ReadoutError

KEYS = 2**32
_GEOMETRY = struct.Struct("<HHHHII")
_MULTIPLIERS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F)
_CHUNK = 2**18


@dataclass(frozen=True)
class Window:
    """A rectangle of pixels. An empty one is no fovea at all."""

    top: int = 0
    left: int = 0
    rows: int = 0
    columns: int = 0

    @classmethod
    def of_cell(cls, cell: int, grid: int, height: int, width: int) -> Self:
        """Cells count in row order, and the pixel at y lies in their row y·grid // height."""
        row, column = divmod(cell, grid)
        top, bottom = (-(-n * height // grid) for n in (row, row + 1))
        left, right = (-(-n * width // grid) for n in (column, column + 1))
        return cls(top, left, bottom - top, right - left)

    @property
    def area(self) -> int:
        return self.rows * self.columns

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.rows), slice(self.left, self.left + self.columns)


@register_sensor("sparse")
@dataclass(frozen=True, eq=False)
class Sparse(Readout):
    """The `fovea`, and `periphery` other pixels. Each is as likely to be drawn as any other."""

    fovea: Window
    periphery: int
    key: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        fovea, numbers = self.fovea, (*astuple(self.fovea), self.periphery, self.key)
        if not all(
            isinstance(number, Integral) and int(number) in range(KEYS) for number in numbers
        ):
            raise ReadoutError(f"a sparse readout takes whole numbers of 32 bits, got {numbers}")
        if fovea.top + fovea.rows > self.height or fovea.left + fovea.columns > self.width:
            raise ReadoutError(f"{fovea} does not fit a scene of {self.height}×{self.width}")
        if self.periphery > (rest := self.height * self.width - fovea.area):
            raise ReadoutError(f"the periphery has {rest} pixels, not {self.periphery}")

    @property
    def count(self) -> int:
        return self.fovea.area + self.periphery

    @cached_property
    def places(self) -> NDArray[np.uint32]:
        """The periphery's pixels, each as y·width + x."""
        pixels, fovea = self.height * self.width, self.fovea
        bits = (pixels - 1).bit_length()
        likely = (self.periphery << bits) // max(pixels - fovea.area, 1)
        places, found = np.empty(self.periphery, np.uint32), 0
        for start in range(0, 2**bits, step := min(likely * 9 // 8 + 64, _CHUNK)):
            if found == self.periphery:
                break
            turns = np.arange(start, min(start + step, 2**bits), dtype=np.uint32)
            drawn = _shuffled(turns, bits, int(self.key))
            y, x = np.divmod(drawn, np.uint32(self.width))
            # Above or left of the fovea, the difference wraps round to a huge number.
            outside = (y - np.uint32(fovea.top) >= fovea.rows) | (
                x - np.uint32(fovea.left) >= fovea.columns
            )
            kept = drawn[outside & (drawn < pixels)][: self.periphery - found]
            places[found : found + len(kept)] = kept
            found += len(kept)
        places.sort()
        return places

    @property
    def rows_read(self) -> int:
        used = np.zeros(self.height, bool)
        used[self.fovea.slices[0]] = used[self.places // self.width] = True
        return int(np.count_nonzero(used))

    def measure(self, photosites: Photosites) -> Levels:
        pixels = photosites.pixels
        fovea, periphery = pixels[self.fovea.slices], pixels[np.divmod(self.places, self.width)]
        return np.concatenate((fovea.reshape(-1, 3), periphery), dtype=np.float32)

    def draw(self, samples: Samples) -> Picture:
        self.lay(samples, picture := np.zeros((self.height, self.width, 3), np.uint8))
        return picture

    def lay(self, samples: Samples, picture: Picture) -> None:
        """Write each sample into a picture of the scene's size, where it was taken."""
        fovea = self.fovea
        picture[fovea.slices] = samples[: fovea.area].reshape(fovea.rows, fovea.columns, 3)
        picture[np.divmod(self.places, self.width)] = samples[fovea.area :]

    def mask(self) -> Mask:
        """The pixels that are read."""
        read = np.zeros((self.height, self.width), bool)
        read[self.fovea.slices] = read.ravel()[self.places] = True
        return read

    def pack(self) -> bytes:
        return _GEOMETRY.pack(*astuple(self.fovea), self.periphery, self.key)

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        *fovea, periphery, key = _GEOMETRY.unpack(geometry)
        return cls(height, width, Window(*fovea), periphery, key)


def _shuffled(turns: NDArray[np.uint32], bits: int, key: int) -> NDArray[np.uint32]:
    """A permutation of the numbers below 2^bits: each step of each round can be undone."""
    for multiplier in _MULTIPLIERS:
        key = (key * multiplier + multiplier) % KEYS
        turns = (turns + np.uint32(key >> (32 - bits))) * np.uint32(multiplier)
        turns &= np.uint32(2**bits - 1)
        turns ^= turns >> np.uint32(bits // 2 + 1)
    return turns
