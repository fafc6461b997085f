"""Samples of any depth as a file stores them, and their scaling to 8 bits.

Black and white are what the file declares, else what the user's `bit_depth` says, else the ends
of the samples' type: for floats, 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.errors import ImageError
from foveate.images import hdr
from foveate.images.mosaics import Mosaic

type Warn = Callable[[str], None]
type Range = tuple[float, float]

FLOAT_SLACK = 0.5 / 255
"""Resizing in floating point strays this little past 0..1."""
_BAND = 1 << 16
_OPTION = "bit_depth (--bit-depth)"


@dataclass(frozen=True)
class Raster:
    """`samples` is H×W×C: the channels of `mode`, which is L, RGB or CMYK, and then any alpha.

    `declared` is the range that the file states, where that says more than the samples' type.
    """

    samples: NDArray[Any]
    mode: str
    declared: Range | None = None
    white_is_zero: bool = False
    premultiplied: bool = False

    @classmethod
    def of(cls, samples: NDArray[Any], declared: Range | None = None, key: Any = None) -> Raster:
        """From grey or RGB samples, with or without alpha. `key` is a transparent colour."""
        samples = np.atleast_3d(samples)
        if key is not None:
            opaque = samples.dtype.type(full_range(samples.dtype)[1])
            samples = np.dstack((samples, (samples != key).any(2) * opaque))
        return cls(samples, "L" if samples.shape[2] < 3 else "RGB", declared)

    @property
    def colours(self) -> NDArray[Any]:
        return self.samples[..., : len(self.mode)]


def full_range(dtype: np.dtype[Any], bits: int | None = None) -> Range:
    if dtype.kind == "f":
        return 0, 1
    count = 1 << (bits or 8 * dtype.itemsize)
    return (-count // 2, count // 2 - 1) if dtype.kind == "i" else (0, count - 1)


def to_image(
    raster: Raster, bit_depth: int | None, warn: Warn, coding: tuple[int, int] | None = None
) -> Image.Image:
    """An image of 8 bits. With a `coding`, its transfer and primaries, it is made sRGB."""
    black, white = raster.declared or _undeclared_range(raster.colours, bit_depth, warn)
    colours, alpha = raster.colours, raster.samples[..., len(raster.mode) :][..., :1]
    if alpha.size:
        # Some writers narrow the alpha as they do the colours, and some do not.
        opaque = max(white, 1) if alpha.max() <= white else full_range(alpha.dtype)[1]
        if raster.premultiplied:
            colours = colours / (alpha.astype(np.float32) / opaque).clip(1e-6)
        alpha = _scaled(alpha, 0, opaque, np.uint8)
    if raster.white_is_zero:
        black, white = white, black
    colours = _scaled(colours, black, white, np.uint16 if coding else np.uint8)
    if coding:
        rgb = np.broadcast_to(colours, (*colours.shape[:2], 3))
        colours = hdr.to_sdr(rgb, *coding)[..., : len(raster.mode)]
    image = Image.frombytes(raster.mode, colours.shape[1::-1], colours.tobytes())
    if alpha.size:
        image = image.convert("RGB") if image.mode == "CMYK" else image
        image.putalpha(Image.fromarray(alpha[..., 0]))
    return image


def to_mosaic(raster: Raster, bit_depth: int | None, warn: Warn) -> Mosaic:
    """The samples of a bare raw mosaic, at 16 bits."""
    if raster.samples.shape[2] > 1:
        raise ImageError(
            "mosaic (--mosaic) is for a bare raw mosaic, which has one channel, but this image "
            "has colour or alpha. Leave the option out, also for a DNG"
        )
    black, white = raster.declared or _undeclared_range(raster.samples, bit_depth, warn)
    if raster.white_is_zero:
        black, white = white, black
    return _scaled(raster.samples, black, white, np.uint16)[..., 0]


def _undeclared_range(colours: NDArray[Any], bit_depth: int | None, warn: Warn) -> Range:
    black, white = full_range(colours.dtype)
    if colours.itemsize == 1:
        return black, white
    low, high = float(colours.min()), float(colours.max())
    found = "NaN" if np.isnan(low) else f"values from {low:.10g} to {high:.10g}"
    is_float = colours.dtype.kind == "f"
    if is_float and low >= -FLOAT_SLACK and high <= 1 + FLOAT_SLACK:
        return black, white
    if bit_depth:
        bits = bit_depth if is_float else min(bit_depth, 8 * colours.itemsize)
        signed = low < 0 or (colours.dtype.kind == "i" and bits == 8 * colours.itemsize)
        black, white = full_range(np.dtype(np.int64 if signed else np.uint64), bits)
        if not black <= low <= high <= white:
            raise ImageError(f"{_OPTION} is {bit_depth}, but the image holds {found}")
        return black, white
    if is_float:
        raise ImageError(
            f"a float image must lie in 0..1 or declare its range, but this one holds {found}. "
            f"If they are counts, give {_OPTION}. If it is already normalised, put foveate after "
            "the resize and crop and before the normalisation"
        )
    if colours.itemsize > 2 and 0 <= low <= high < 1 << 16:  # Pillow saves 16 bits in 32
        black, white = full_range(np.dtype(np.uint16))
    if 0 < min(high - black, max(-low, high) or white) < (white - black) / 16:
        # Signed counts from a camera lie near zero, which is the middle of their range.
        warn(
            f"the image has {8 * colours.itemsize} bits but only {found}, so it shows almost "
            f"nothing. If fewer bits are in use, give their number as {_OPTION}"
        )
    return black, white


def _scaled(
    samples: NDArray[Any], black: float, white: float, dtype: type[np.uint8 | np.uint16]
) -> NDArray[Any]:
    top = np.iinfo(dtype).max
    if samples.dtype == dtype and (black, white) == (0, top):
        return samples
    scaled = np.empty(samples.shape, dtype)
    rows = max(1, _BAND // samples.shape[1])  # in bands, so that the floats take little memory
    for row in range(0, len(samples), rows):
        band = (samples[row : row + rows].astype(np.float64) - black) * (top / (white - black))
        if np.isnan(band).any():
            raise ImageError("the image holds NaN, which is no colour")
        scaled[row : row + rows] = np.rint(band.clip(0, top))
    return scaled
