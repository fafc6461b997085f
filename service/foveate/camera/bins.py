"""The evenly binned sensor: the baseline, and at full resolution the plain read-out.

Samples come in row order. The geometry in bytes is `rows u16 | columns u16`.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Levels, Picture, Samples
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.errors import ReadoutError
from foveate.light import AS_CODED, ToneCurve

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

    def areas(self) -> float:
        return self.height * self.width / self.count

    def measure(self, photosites: Photosites) -> Levels:
        if self.areas() == 1:
            return photosites.pixels.reshape(-1, 3).astype(np.float32)
        columns = _bin_rows(photosites.pixels, self.rows, photosites.curve).swapaxes(0, 1)
        return photosites.curve.encode(_bin_rows(columns, self.columns).swapaxes(0, 1)).reshape(
            -1, 3
        )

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


def _bin_rows(image: NDArray[Any], bins: int, curve: ToneCurve = AS_CODED) -> NDArray[np.float32]:
    """Area means down the first axis: each bin's rows, weighted by how much of them it holds."""
    if bins == len(image):
        return curve.decode(image)
    edges = np.linspace(0, len(image), bins + 1)
    rows = edges[:-1].astype(np.intp) + np.arange(math.ceil(len(image) / bins) + 1)[:, None]
    held = np.clip(edges[1:] - rows, 0, 1) - np.clip(edges[:-1] - rows, 0, 1)
    weights = (held * bins / len(image)).astype(np.float32)[..., None, None]
    means = np.zeros((bins, *image.shape[1:]), np.float32)
    for row, weight in zip(np.minimum(rows, len(image) - 1), weights, strict=True):
        means += curve.decode(image[row]) * weight
    return means
