"""The superpixel sensor: means of aligned rectangles, as charge-sharing cameras give.

The scene is a grid of square blocks, and each block is read by one of a few patterns or not at
all, so no two superpixels of a glimpse overlap. Samples come pattern by pattern, then block by
block in row order, then in the pattern's own order. The geometry in bytes is

    block u8 | patterns u8 | each pattern | zlib(choice)
    a pattern: superpixels u8 | for each: top, left, height, width u8
"""

import math
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Levels, Mask, Picture, Samples, batches
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.errors import OptionError, ReadoutError
from foveate.light import Floats

CELL = 8
"""The side of the largest block. Scenes are padded to whole cells by repeating their edge."""

BLOCKS = (8, 4, 2)


class Superpixel(NamedTuple):
    """A rectangle within a block. Its sides are powers of two, and it is aligned to them."""

    top: int
    left: int
    height: int
    width: int


type Pattern = tuple[Superpixel, ...]
"""The superpixels read in one block, in the order of their samples. None overlap."""


def cells(pixels: int) -> int:
    """How many cells cover a side of this length."""
    return -(-pixels // CELL)


def tiling(side: int, block: int = CELL) -> Pattern:
    """The whole block, in squares of this side."""
    starts = range(0, block, side)
    return tuple(Superpixel(top, left, side, side) for top in starts for left in starts)


@lru_cache(maxsize=256)
def footprints(pattern: Pattern, block: int) -> Mask:
    """Superpixels × block × block: the pixels that each one covers. Refuses an illegal pattern."""
    covered = np.zeros((len(pattern), block, block), bool)
    for footprint, (top, left, height, width) in zip(covered, pattern, strict=True):
        for start, side in ((top, height), (left, width)):
            if side not in (1, *BLOCKS) or start % side or not 0 <= start <= block - side:
                raise ReadoutError(
                    f"a superpixel of {height}×{width} at ({top}, {left}) is not aligned "
                    f"within a block of {block}"
                )
        footprint[top : top + height, left : left + width] = True
    if not pattern or covered.sum(0).max() > 1:
        raise ReadoutError("a pattern must hold one superpixel or more, none overlapping")
    return covered


MAX_PATTERNS = 15
_GROUP = 2048
"""The most blocks that are worked on at a time, which bounds memory."""


class Group(NamedTuple):
    """The blocks that share a pattern, and where their samples lie in the glimpse."""

    pattern: Pattern
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    span: slice


@register_sensor("superpixel")
@dataclass(frozen=True, eq=False)
class Superpixels(Readout):
    """`choice` holds, for each block of the padded scene, 0 for no read or n for pattern n − 1."""

    block: int
    patterns: tuple[Pattern, ...]
    choice: NDArray[np.uint8]

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = grid(self.height, self.width, self.block)
        if self.choice.shape != shape or self.choice.dtype != np.uint8:
            raise ReadoutError(
                f"expected a choice of uint8 {shape}, got {self.choice.dtype} {self.choice.shape}"
            )
        if not self.choice.max() <= len(self.patterns) <= MAX_PATTERNS:
            raise ReadoutError(
                f"the choice names pattern {self.choice.max()} of {len(self.patterns)}; "
                f"a readout holds at most {MAX_PATTERNS}"
            )
        for pattern in self.patterns:
            footprints(pattern, self.block)

    @cached_property
    def count(self) -> int:
        return sum(
            int(np.count_nonzero(self.choice == n)) * len(pattern)
            for n, pattern in enumerate(self.patterns, 1)
        )

    @cached_property
    def groups(self) -> list[Group]:
        """The blocks that are read, in sample order."""
        groups, start, choice, across = [], 0, self.choice.ravel(), self.choice.shape[1]
        for n, pattern in enumerate(self.patterns, 1):
            (chosen,) = (choice == n).nonzero()
            for first in range(0, len(chosen), _GROUP):
                rows = (part := chosen[first : first + _GROUP]) // across
                span = slice(start, start := start + len(rows) * len(pattern))
                groups.append(Group(pattern, rows, part - rows * across, span))
        return groups

    @cached_property
    def rows_read(self) -> int:
        used = np.zeros((len(self.choice), self.block), bool)
        for pattern, rows, _, _ in self.groups:
            for top in {superpixel.top for superpixel in pattern}:
                used[rows, top] = True
        return int(np.count_nonzero(used))

    @property
    def windows(self) -> int:
        """One if it is a filled rectangle at one bin. Otherwise each sample counts as a window."""
        if len(used := {group.pattern for group in self.groups}) != 1:
            return self.count
        (pattern,), (rows, columns) = used, self.choice.nonzero()
        filled = len(rows) == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
        return 1 if filled and pattern == tiling(pattern[0].width, self.block) else self.count

    def areas(self) -> Floats:
        areas = np.empty((self.count, 1), np.float32)
        for pattern, rows, _, span in self.groups:
            areas[span].reshape(len(rows), -1)[:] = [part.height * part.width for part in pattern]
        return areas

    def measure(self, photosites: Photosites) -> Levels:
        padded = photosites.prepared(_padded)
        stride = padded.shape[1]
        lines = padded.reshape(-1).view(f"V{3 * self.block}")  # each is one row of one block
        down = np.arange(0, stride, stride // self.block)[:, None]
        levels = np.empty((self.count, 3), np.float32)
        for pattern, rows, columns, span in self.groups:
            blocks = lines.take((rows * stride + columns + down).T).view(np.uint8)
            means, shares = levels[span].reshape(len(rows), -1), _shares(pattern, self.block)
            for some in batches(len(rows), shares.size):
                np.matmul(photosites.curve.decode(blocks[some]), shares, out=means[some])
        return photosites.curve.encode(levels)

    def draw(self, samples: Samples) -> Picture:
        down, across = self.choice.shape
        blocks = np.zeros((down, self.block, across, self.block, 3), np.uint8)
        for pattern, rows, columns, span in self.groups:
            colours = samples[span].reshape(len(rows), len(pattern), 1, 1, 3)
            for n, (top, left, height, width) in enumerate(pattern):
                blocks[rows, top : top + height, columns, left : left + width] = colours[:, n]
        return blocks.reshape(down * self.block, -1, 3)[: self.height, : self.width]

    def pack(self) -> bytes:
        table = [self.block, len(self.patterns)]
        for pattern in self.patterns:
            table += [len(pattern), *(number for superpixel in pattern for number in superpixel)]
        deflate = zlib.compressobj(strategy=zlib.Z_RLE)
        return bytes(table) + deflate.compress(self.choice.tobytes()) + deflate.flush()

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        block, count = struct.unpack_from("BB", geometry)
        patterns, at = [], 2
        for _ in range(count):
            (size,) = struct.unpack_from("B", geometry, at)
            fields = struct.iter_unpack("4B", geometry[at + 1 : (at := at + 1 + 4 * size)])
            patterns.append(tuple(map(Superpixel._make, fields)))
        shape = grid(height, width, block)
        inflate = zlib.decompressobj()
        try:
            choice = inflate.decompress(geometry[at:], shape[0] * shape[1] + 1)
        except zlib.error as error:
            raise ReadoutError(f"the readout's choice of patterns is malformed: {error}") from error
        if len(choice) != shape[0] * shape[1] or not inflate.eof or inflate.unused_data:
            raise ReadoutError(
                f"the readout's choice must hold exactly {shape[0]}×{shape[1]} blocks"
            )
        return cls(
            height, width, block, tuple(patterns), np.frombuffer(choice, np.uint8).reshape(shape)
        )


def grid(height: int, width: int, block: int = CELL) -> tuple[int, int]:
    """The rows and columns of blocks in a scene that is padded to whole cells."""
    if block not in BLOCKS:
        raise ReadoutError(f"a block's side must be one of {BLOCKS}, got {block}")
    return cells(height) * CELL // block, cells(width) * CELL // block


def _padded(pixels: Picture) -> Picture:
    """The scene in one piece of memory, with its edge repeated up to whole cells."""
    height, width, _ = pixels.shape
    if height % CELL or width % CELL:
        pixels = np.pad(pixels, ((0, -height % CELL), (0, -width % CELL), (0, 0)), "edge")
    return np.ascontiguousarray(pixels)


@lru_cache(maxsize=256)
def _shares(pattern: Pattern, block: int) -> NDArray[np.float32]:
    """The matrix that takes a block's values to the means of its superpixels."""
    covered = footprints(pattern, block).reshape(len(pattern), -1)
    return np.kron(covered.T / covered.sum(1), np.eye(3)).astype(np.float32)


RINGS = (2.0, 1.5, 1.0)
"""How far bins 4, 2 and 1 reach, in radii."""


@dataclass(frozen=True)
class Fovea:
    """A disc that is read whole: its centre from the top left, and its radius, in pixels."""

    x: float
    y: float
    radius: float = 16

    def __post_init__(self) -> None:
        if not (math.isfinite(self.radius) and self.radius > 0):
            raise OptionError(f"a fovea's radius must be above 0, got {self.radius}")

    def check_within(self, height: int, width: int) -> None:
        if not (0 <= self.x < width and 0 <= self.y < height):
            raise OptionError(
                f"the fovea at x={self.x:g}, y={self.y:g} lies outside the scene, "
                f"which is {width} wide and {height} high"
            )

    def superpixels(
        self, height: int, width: int, periphery: bool = True, finest: int = 1
    ) -> Superpixels:
        """The fovea, rings of bin 2 and bin 4 round it, and with `periphery` all else at bin 8.

        No bin is finer than `finest`.
        """
        self.check_within(height, width)
        down, across = ((np.arange(count) + 0.5) * CELL for count in grid(height, width))
        distance = np.hypot(down[:, None] - self.y, across - self.x)
        distance[int(self.y) // CELL, int(self.x) // CELL] = 0
        rings = np.sum([distance <= reach * self.radius for reach in RINGS], 0, dtype=np.uint8)
        patterns = tuple(tiling(max(side, finest)) for side in (8, 4, 2, 1))
        choice = (rings + 1) * ((rings > 0) | periphery)
        return Superpixels(height, width, CELL, patterns, np.asarray(choice))
