"""Light and colour: the tone curves that code light as grey levels, and the Bayer filter.

A sensor adds up light, and codes the sum afterwards. So means of samples, and values derived from
them, are worked out on decoded levels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture

type Floats = NDArray[np.float32]
"""Grey levels or light, of any shape. Both run from 0 for black to 255 for white."""

Coding = Literal["light", "coded"]
"""What a binned sample is the mean of: light, which is then coded as sRGB, or coded values."""

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
"""What a monochrome photosite collects of red, green and blue light."""

BAYER_SHARES = np.array([0.25, 0.5, 0.25], np.float32)
"""The shares of a Bayer filter's photosites that are red, green and blue."""


@dataclass(frozen=True)
class ToneCurve:
    """light = ((level + offset) ÷ (1 + offset))^gamma, on a scale of 0 to 1.

    Near black it is the tangent that passes through zero, as in sRGB and BT.709. A `gamma` of 1
    leaves levels as they are.
    """

    gamma: float
    offset: float = 0.055

    def decode(self, levels: NDArray[Any]) -> Floats:
        if self.gamma == 1:
            return levels.astype(np.float32, copy=False)
        if levels.dtype == np.uint8:  # no index wraps, but that mode is the fastest
            if self is SRGB and _in_pairs(levels):
                pairs = self._pairs.take(levels.reshape(-1).view("<u2"), mode="wrap")
                return np.asarray(pairs).view(np.float32).reshape(levels.shape)
            return np.asarray(self._table.take(levels, mode="wrap"))
        knee, slope = self.toe
        base = np.maximum(levels, knee)
        base += 255 * self.offset
        light = _power(base, self.gamma, 255 * (255 + 255 * self.offset) ** -self.gamma)
        light += slope * np.minimum(levels - knee, 0)
        return light

    def encode(self, light: Floats) -> Floats:
        if self.gamma == 1:
            return light
        knee, slope = self.toe
        scale = (255 + 255 * self.offset) * 255 ** (-1 / self.gamma)
        levels = _power(np.maximum(light, knee * slope), 1 / self.gamma, scale)
        levels -= 255 * self.offset
        np.minimum(levels, light * (1 / slope), out=levels)
        return np.minimum(np.maximum(levels, 0, out=levels), 255, out=levels)

    @cached_property
    def toe(self) -> tuple[float, float]:
        """The level at which the straight part ends, and its slope."""
        knee = self.offset / (self.gamma - 1)
        return 255 * knee, ((knee + self.offset) / (1 + self.offset)) ** self.gamma / knee

    @cached_property
    def _table(self) -> Floats:
        return self.decode(np.arange(256, dtype=np.float32))

    @cached_property
    def _pairs(self) -> NDArray[np.uint64]:
        """The light of each two neighbouring levels. Half as many look-ups take half the time."""
        return np.stack(np.meshgrid(self._table, self._table), -1).view(np.uint64).ravel()


def _in_pairs(levels: NDArray[np.uint8]) -> bool:
    return levels.size > 1024 and levels.size % 2 == 0 and levels.flags.c_contiguous


def _power(base: Floats, exponent: float, scale: float) -> Floats:
    """scale · base^exponent, in place. NumPy's own power takes twice as long."""
    np.log(base, out=base)
    base *= exponent
    np.exp(base, out=base)
    base *= scale
    return base


SRGB, AS_CODED = ToneCurve(2.4), ToneCurve(1)
CURVES: dict[Coding, ToneCurve] = {"light": SRGB, "coded": AS_CODED}


def to_bytes(levels: Floats) -> NDArray[np.uint8]:
    """Round to 8 bits. `levels` is overwritten."""
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def bayer_channels(rows: int, columns: int) -> NDArray[np.uint8]:
    """The channel of each place of an RGGB mosaic: 0 for red, 1 for green and 2 for blue."""
    return np.add.outer(*((np.arange(side) % 2).astype(np.uint8) for side in (rows, columns)))


def through_bayer(scene: Picture) -> Picture:
    """The scene, made from only the values that pass a Bayer filter.

    Each pixel has the red and the blue of its 2×2 block, and the green of its row of that block.
    """
    height, width, _ = scene.shape
    padded = np.pad(scene, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    blocks = np.empty((len(padded) // 2, 2, padded.shape[1] // 2, 2, 3), np.uint8)
    blocks[..., 0] = padded[::2, None, ::2, None, 0]
    blocks[:, 0, ..., 1], blocks[:, 1, ..., 1] = (
        padded[::2, 1::2, None, 1],
        padded[1::2, ::2, None, 1],
    )
    blocks[..., 2] = padded[1::2, None, 1::2, None, 2]
    return blocks.reshape(padded.shape)[:height, :width]


def demosaic(mosaic: NDArray[Any]) -> Floats:
    """H×W×3 from an RGGB mosaic, by the gradient-corrected filters of Malvar, He and Cutler."""
    height, width = mosaic.shape
    padded = np.pad(mosaic.astype(np.float32), 2, "reflect")
    colours = np.empty((height, width, 3), np.float32)
    for y, x in np.ndindex(2, 2):

        def near(down: int, across: int, y: int = y, x: int = x) -> Floats:
            """The sum of the two values that lie this far from each place, on opposite sides."""
            a, b = (
                padded[2 + y + n * down :, 2 + x + n * across :][: height - y : 2, : width - x : 2]
                for n in (1, -1)
            )
            return a + b

        own, corners = near(0, 0) / 2, near(1, 1) + near(1, -1)
        if y == x:  # red or blue
            curvature = 4 * own - near(2, 0) - near(0, 2)
            green = (near(1, 0) + near(0, 1)) / 4 + curvature / 8
            planes = [own, green, corners / 4 + 3 * curvature / 16]
        else:
            in_row = (5 * own + 4 * near(0, 1) - near(0, 2) + near(2, 0) / 2 - corners) / 8
            in_column = (5 * own + 4 * near(1, 0) - near(2, 0) + near(0, 2) / 2 - corners) / 8
            planes = [in_row, own, in_column]
        colours[y::2, x::2] = np.stack(planes[:: -1 if y else 1], -1)
    return colours
