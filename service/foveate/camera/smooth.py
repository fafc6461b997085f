"""The smooth sensor: resolution that falls off with the distance r from the fovea,

    BW(r) = max(exp(−(r/σ)^α), ε),    σ = radius / (ln 2)^(1/α),

as in Dubuque et al. Each pixel comes from whichever of 30 low-pass filters has its cut-off
nearest to BW, where 1 is the Nyquist limit. Every pixel is returned, in row order, but a plane
that is cut off at BW holds only BW² samples a pixel, and that modelled sum is what it costs.
The geometry in bytes is `x | y | radius | falloff | floor`, each f64.
"""

import math
import struct
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Levels, Picture, Samples, is_grey
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.camera.superpixels import Fovea
from foveate.errors import OptionError

FILTERS, TAPS = 30, 21
_TILE = 32
_GEOMETRY = struct.Struct("<5d")


@dataclass(frozen=True)
class Acuity:
    """BW(r): it is ½ at `radius` pixels, `falloff` is α and `floor` is ε."""

    radius: float = 50.0
    falloff: float = 1.0
    floor: float = 0.2

    def __post_init__(self) -> None:
        if not 1e-3 <= self.radius <= 1e9:
            raise OptionError(f"the half-power radius must be 0.001 to 1e9, got {self.radius}")
        if not 0.1 <= self.falloff <= 10:
            raise OptionError(f"falloff must be 0.1 to 10, got {self.falloff}")
        if not 0 <= self.floor <= 1:
            raise OptionError(f"floor must be 0 to 1, got {self.floor}")

    def at(self, distance: NDArray[Any]) -> NDArray[Any]:
        radii = np.minimum(distance / self.radius, 60 ** (1 / self.falloff))  # keeps float32 finite
        return np.asarray(np.maximum(np.exp(-math.log(2) * radii**self.falloff), self.floor))


@register_sensor("smooth")
@dataclass(frozen=True, eq=False)
class Smooth(Readout):
    """One fovea, centred on the pixel in column `x` and row `y`."""

    x: float
    y: float
    acuity: Acuity = Acuity()

    def __post_init__(self) -> None:
        super().__post_init__()
        Fovea(self.x, self.y).check_within(self.height, self.width)

    def bandwidth(self, step: int = 1) -> NDArray[np.float32]:
        """BW at every `step`-th pixel of every `step`-th row."""
        down = np.arange(0, self.height, step, dtype=np.float32) - float(self.y)
        across = np.arange(0, self.width, step, dtype=np.float32) - float(self.x)
        return self.acuity.at(np.sqrt(down[:, None] ** 2 + across**2))

    @cached_property
    def filters(self) -> NDArray[np.uint8]:
        """Which of the bank's filters gives each pixel."""
        return np.asarray(np.rint(self.bandwidth() * (FILTERS - 1)), np.uint8)

    @property
    def count(self) -> int:
        return self.height * self.width

    @cached_property
    def cost(self) -> int:
        return max(round(float(np.square(self.bandwidth()).sum(dtype=np.float64))), 1)

    def measure(self, photosites: Photosites) -> Levels:
        # Tile by tile, so that each filter runs only near the ring that it serves.
        curve = photosites.curve
        planes, reach = photosites.prepared(_padded_planes), _TILE + TAPS - 1
        filters = np.pad(self.filters, [(0, -side % _TILE) for side in self.filters.shape], "edge")
        levels = np.empty((self.height, self.width, 3), np.float32)
        within = np.arange(_TILE * _TILE).reshape(_TILE, _TILE)
        for top, left in product(range(0, self.height, _TILE), range(0, self.width, _TILE)):
            chosen = filters[top : top + _TILE, left : left + _TILE]
            first, last = int(chosen.min()), int(chosen.max())
            down, across = (bands[first : last + 1] for bands in _bands())
            patch = curve.decode(planes[:, None, top : top + reach, left : left + reach])
            filtered = down @ patch @ across
            at = (chosen - first) * np.intp(within.size) + within
            tile = curve.encode(filtered.reshape(len(planes), -1).take(at, 1))
            place = levels[top : top + _TILE, left : left + _TILE]
            for n in range(3):
                place[..., n] = tile[n % len(planes), : place.shape[0], : place.shape[1]]
        return levels.reshape(-1, 3)

    def draw(self, samples: Samples) -> Picture:
        return samples.reshape(self.height, self.width, 3)

    def pack(self) -> bytes:
        acuity = self.acuity
        return _GEOMETRY.pack(self.x, self.y, acuity.radius, acuity.falloff, acuity.floor)

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        x, y, *acuity = _GEOMETRY.unpack(geometry)
        return cls(height, width, x, y, Acuity(*acuity))


@cache
def filter_bank() -> NDArray[np.float64]:
    """Filters × taps: h(n) ∝ sinc(cut-off · n) · hamming(n), run along rows and then columns."""
    taps = np.sinc(np.outer(np.linspace(0, 1, FILTERS), np.arange(TAPS) - TAPS // 2))
    taps *= np.hamming(TAPS)
    return np.asarray(taps / taps.sum(1, keepdims=True))


@cache
def _bands() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The bank as banded matrices that filter a tile: down its columns, and across its rows."""
    bands = np.zeros((FILTERS, _TILE, _TILE + TAPS - 1), np.float32)
    for row in range(_TILE):
        bands[:, row, row : row + TAPS] = filter_bank()
    return bands, bands.mT.copy()


def _padded_planes(pixels: Picture) -> NDArray[np.uint8]:
    """The colour planes, or one for a grey scene, mirrored out to whole tiles and their taps."""
    planes = pixels.transpose(2, 0, 1)
    margins = [(TAPS // 2, TAPS // 2 + -side % _TILE) for side in planes.shape[1:]]
    padded = np.pad(planes[:1] if is_grey(pixels) else planes, [(0, 0), *margins], "symmetric")
    return np.ascontiguousarray(padded)
