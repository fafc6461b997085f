"""The canvas: what superpixel glimpses have shown of a scene, and how finely.

Nothing is read that can be derived. A block's mean is known, so the mean of its left half also
gives its right half, and three of its quarters give the fourth. Derived values amplify the
samples' error, so each pattern is absorbed by a Kalman update,

    canvas += K · (samples − H · canvas),    K = C·Hᵀ (H·C·Hᵀ + σ²I)⁻¹,

where H averages the canvas over each superpixel, σ is the samples' noise, and C is the prior
covariance of the block: the error of its mean, and unknown detail round that mean. Without
noise this is plain derivation; with noise it trusts a difference of samples less. All of this
is done on light, between the decoding and the encoding of the camera's tone curve.
"""

from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Planes, Samples, batches
from foveate.camera.superpixels import BLOCKS, CELL, Pattern, Superpixels, footprints, grid
from foveate.light import SRGB

ACROSS, DOWN, DIAGONAL, NOISE = range(4)

type Depth = NDArray[np.uint8]
"""4 × rows × columns at bin 2. ACROSS, DOWN and DIAGONAL count the block sizes, 0 to 3, at which
that detail has been read. NOISE is that of the samples there, in grey levels."""

ROUNDING_VARIANCE = 1 / 12
DETAIL_VARIANCE = 400.0
AMPLIFICATION = 5.0
"""How much one level of derivation multiplies the variance of a mean's error."""
PLAIN_STEP = 3.0
"""The largest step between neighbours, in grey levels, that needs no smoothing."""


class Canvas:
    """Mean colours on a grid of side `bin`, which is as fine as the finest superpixel so far."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = height, width
        self.bin = CELL
        self.means: Planes = np.full((3, *grid(height, width)), 128, np.float32)
        self.depth: Depth = np.zeros((4, *grid(height, width, 2)), np.uint8)
        self.first_bin: int | None = None
        """The coarsest bin of the first glimpse, from which all derivation starts."""
        self.noise = 0.0
        """The most that any glimpse has declared, or that a check has found."""
        self.curve = SRGB

    def absorb(self, readout: Superpixels, samples: Samples, noise: float = 0.0) -> None:
        coarsest, finest, depths = _reach(readout.patterns, round(noise))
        self.first_bin = self.first_bin or coarsest
        self.noise = max(self.noise, noise)
        if finest < self.bin:
            self.means, self.bin = grow(self.means, self.bin // finest), finest
        derived = max(BLOCKS.index(readout.block) - _levels(self.first_bin or CELL), 0)
        flat, side = self.means.reshape(-1), readout.block // self.bin
        within, stride = _offsets(self.means.shape, side), self.means.shape[2]
        for pattern, rows, columns, span in readout.groups:
            update = _update(pattern, readout.block, self.bin, derived, noise)
            corners = (rows * stride + columns) * side
            read = np.ascontiguousarray(samples[span].reshape(len(rows), -1, 3).T)
            for some in batches(len(rows), update.keep.size):
                at = within + corners[some]
                if update.derives:
                    known, new = (
                        self.curve.decode(each) for each in (flat.take(at), read[..., some])
                    )
                    flat[at] = self.curve.encode(update.keep @ known + update.gain @ new)
                else:
                    flat[at] = update.gain @ read[..., some].astype(np.float32)
        deeper = grow(depths.take(readout.choice, 1), readout.block // 2)
        np.maximum(self.depth, deeper, out=self.depth)

    def at(self, side: int) -> Planes:
        """The mean colours on a grid of this side."""
        if side <= self.bin:
            return grow(self.means, self.bin // side)
        n = side // self.bin
        light = self.curve.decode(self.means)
        parts = (light[:, y::n, x::n] for y in range(n) for x in range(n))
        return self.curve.encode(sum(parts, np.zeros((), np.float32)) / np.float32(n * n))

    def busy(self) -> Mask:
        """The cells that are not plain. Steps are looked for at bin 4, which is quick."""
        means = self.at(min(self.bin, 4))
        every = max(4 // self.bin, 1)
        means = np.ascontiguousarray(means[:, ::every, ::every])
        busy = np.zeros(means.shape[1:], bool)
        for lines, marks in ((means, busy), (means.mT, busy.T)):
            steep = (np.abs(lines[:, 1:] - lines[:, :-1]) > PLAIN_STEP).any(0)
            marks[1:] |= steep
            marks[:-1] |= steep
        return busy[::2, ::2] | busy[::2, 1::2] | busy[1::2, ::2] | busy[1::2, 1::2]

    def splittable(self, block: int) -> Mask:
        """The blocks of this side that start in the scene, with a known mean but no quarters."""
        step = block // 2
        depth = self.depth[DIAGONAL, : -(-self.height // 2) : step, : -(-self.width // 2) : step]
        return np.asarray(depth == BLOCKS.index(block))


def _levels(side: int) -> int:
    """How many times a cell is halved to reach this side."""
    return (CELL // side).bit_length() - 1


@lru_cache(maxsize=256)
def _reach(patterns: tuple[Pattern, ...], noise: int) -> tuple[int | None, int, NDArray[np.uint8]]:
    """The patterns' coarsest and finest sides, and a column of `Depth` for each choice of them."""
    sides = [side for pattern in patterns for part in pattern for side in part[2:]]
    depths = np.zeros((4, len(patterns) + 1), np.uint8)
    for n, pattern in enumerate(patterns, 1):
        across = _levels(min(part.width for part in pattern))
        down = _levels(min(part.height for part in pattern))
        depths[:, n] = across, down, min(across, down), noise
    return max(sides, default=None), min(sides, default=CELL), depths


@lru_cache(maxsize=256)
def _offsets(shape: tuple[int, ...], side: int) -> NDArray[np.intp]:
    """3 × places × 1: where the values of the first block lie in flattened means of this shape."""
    places = np.ravel_multi_index(tuple(np.indices((3, side, side))), shape)
    return np.asarray(places).reshape(3, -1, 1)


class _Update(NamedTuple):
    """The Kalman update as `keep · canvas + gain · samples`, where keep = I − K·H."""

    keep: NDArray[np.float32]
    gain: NDArray[np.float32]
    derives: bool


@lru_cache(maxsize=256)
def _update(pattern: Pattern, block: int, side: int, derived: int, noise: float) -> _Update:
    covered = footprints(pattern, block)[:, ::side, ::side].reshape(len(pattern), -1)
    averaging = covered / covered.sum(1, keepdims=True)
    size = covered.shape[1]
    derives = not covered.any(0).all()
    if not derives:  # the whole block is read
        gain = covered.T.astype(float)
    else:
        variance = ROUNDING_VARIANCE + noise**2
        detail = DETAIL_VARIANCE * size / 4 * (np.eye(size) - 1 / size)
        prior = variance * AMPLIFICATION**derived + detail
        surprise = averaging @ prior @ averaging.T + variance * np.eye(len(pattern))
        gain = prior @ averaging.T @ np.linalg.inv(surprise)
    keep = np.eye(size) - gain @ averaging
    return _Update(keep.astype(np.float32), gain.astype(np.float32), derives)


_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def grow[Stack: NDArray[Any]](planes: Stack, factor: int = 2) -> Stack:
    """Repeat each value of the last two axes over a square. A factor of 1 gives the array itself.

    NumPy's own `repeat` takes twice as long, and stops every other thread meanwhile.
    """
    if factor == 1:
        return planes
    *channels, rows, columns = planes.shape
    size = planes.itemsize
    squares: NDArray[Any]
    if word := _WORDS.get(size * factor):  # a multiplication fills a row of the square
        squares = np.empty((*channels, rows, factor, columns), word)
        squares[:] = planes.view(_WORDS[size])[..., None, :]
        squares *= word(sum(1 << 8 * size * copy for copy in range(factor)))
    elif factor % 4 == 0:
        return grow(grow(planes, factor // 2))
    else:
        squares = np.empty((*channels, rows, factor, columns, factor), planes.dtype)
        squares[:] = planes[..., None, :, None]
    return cast(Stack, squares.view(planes.dtype).reshape(*channels, rows * factor, -1))
