"""The evenly binned sensor: the baseline, and at full resolution the plain read-out.

Samples come in row order. The geometry in bytes is `rows u16 | columns u16`.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Levels, Picture, Samples, bands
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.errors import ReadoutError
from foveate.light import AS_CODED, Floats, ToneCurve

_GEOMETRY = struct.Struct("<HH")


@register_sensor("binned")
@dataclass(frozen=True, eq=False)
class EvenBins(Readout):
    """Area means of light on a grid of `rows` × `columns`, whose bins may cut through pixels."""

    rows: int
    columns: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 < self.rows <= self.height and 0 < self.columns <= self.width):
            raise ReadoutError(
                f"{self.rows}×{self.columns} bins do not fit a scene of {self.height}×{self.width}"
            )

    @classmethod
    def within(cls, height: int, width: int, allowance: int) -> Self:
        """The finest grid of square bins that takes no more samples than this, or else one bin."""
        short, long = sorted((height, width))
        few = min(max(math.isqrt(allowance * short // long), 1), short)
        many = min(max(allowance // few, 1), long)
        return cls(height, width, *((few, many) if height <= width else (many, few)))

    @classmethod
    def of_side(cls, height: int, width: int, side: int) -> Self:
        """Bins of `side` pixels, or a little smaller where that does not divide the scene."""
        return cls(height, width, -(-height // side), -(-width // side))

    @property
    def count(self) -> int:
        return self.rows * self.columns

    @property
    def rows_read(self) -> int:
        return self.rows

    @property
    def windows(self) -> int:
        return 1

    @property
    def grids(self) -> list[tuple[int, int]]:
        return [(self.rows, self.columns)]

    def areas(self) -> float:
        return self.height * self.width / self.count

    def measure(self, photosites: Photosites) -> Levels:
        return self.measure_at(photosites, 0, 0)

    def measure_at(self, photosites: Photosites, top: int, left: int) -> Levels:
        """The samples of a rectangle of this size, whose corner lies at this place in the scene."""
        right, curve = left + self.width, photosites.curve
        if self.areas() == 1:
            pixels = photosites.region(top, left, top + self.height, right)
            return pixels.reshape(-1, 3).astype(np.float32)
        down, across = _Shares.of(self.height, self.rows), _Shares.of(self.width, self.columns)
        means = np.empty((self.rows, self.columns, 3), np.float32)
        for band in bands(self.rows, 3 * self.width):
            places, weights = down.places[:, band], down.weights[:, band]
            first, last = places[0, 0], places[-1, -1]
            pixels = photosites.region(top + first, left, top + last + 1, right)
            columns = _Shares(places - first, weights).means(pixels, curve).swapaxes(0, 1)
            means[band] = curve.encode(across.means(columns)).swapaxes(0, 1)
        return means.reshape(-1, 3)

    def draw(self, samples: Samples) -> Picture:
        return self.enlarge(samples, Image.Resampling.NEAREST)

    def enlarge(self, samples: Samples, resampling: Image.Resampling) -> Picture:
        """The samples as a picture of the scene's size."""
        small = Image.fromarray(samples.reshape(self.rows, self.columns, 3))
        return np.array(small.resize((self.width, self.height), resampling))

    def pack(self) -> bytes:
        return _GEOMETRY.pack(self.rows, self.columns)

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        return cls(height, width, *_GEOMETRY.unpack(geometry))


class _Shares(NamedTuple):
    """Along one side, the lines of pixels in each bin and their shares of it: lines × bins."""

    places: NDArray[np.intp]
    weights: Floats

    @classmethod
    def of(cls, pixels: int, bins: int) -> Self:
        edges = np.linspace(0, pixels, bins + 1)
        lines = math.ceil(pixels / bins) + bool(pixels % bins)
        places = edges[:-1].astype(np.intp) + np.arange(lines)[:, None]
        held = np.clip(edges[1:] - places, 0, 1) - np.clip(edges[:-1] - places, 0, 1)
        return cls(np.minimum(places, pixels - 1), (held * bins / pixels).astype(np.float32))

    def means(self, image: NDArray[Any], curve: ToneCurve = AS_CODED) -> Floats:
        """Area means down the image's first axis."""
        means = np.zeros((self.places.shape[1], *image.shape[1:]), np.float32)
        for line, weight in zip(self.places, self.weights[..., None, None], strict=True):
            light = curve.decode(image[line])
            light *= weight
            means += light
        return means
