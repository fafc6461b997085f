"""The superpixel sensor: means of aligned rectangles, as charge-sharing cameras give.

The scene is a grid of square blocks, and each block is read by one of a few patterns or not at
all, so no two superpixels of a glimpse overlap. Samples come pattern by pattern, then block by
block in row order, then in the pattern's own order. The geometry in bytes is

    block u8 | patterns u8 | each pattern | zlib(choice)
    a pattern: superpixels u8 | for each: top, left, height, width u8
"""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Levels, Picture, Samples
from foveate.camera.patterns import BLOCKS, CELL, Pattern, Superpixel, cells, footprints
from foveate.camera.photosites import Photosites
from foveate.camera.products import batches
from foveate.camera.readout import Readout
from foveate.errors import ReadoutError

MAX_PATTERNS = 15
_GROUP = 2048
"""Blocks are worked on so many at a time, which bounds memory."""


class Group(NamedTuple):
    """The blocks that share a pattern, and where their samples lie in the glimpse."""

    pattern: Pattern
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    span: slice


@dataclass(frozen=True, eq=False)
class Superpixels(Readout):
    """`choice` holds, for each block of the padded scene, 0 for no read or n for pattern n − 1."""

    sensor = "superpixel"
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
                np.matmul(blocks[some].astype(np.float32), shares, out=means[some])
        return levels

    def draw(self, samples: Samples) -> Picture:
        down, across = self.choice.shape
        blocks = np.zeros((down, self.block, across, self.block, 3), np.uint8)
        for pattern, rows, columns, span in self.groups:
            colours = samples[span].reshape(len(rows), len(pattern), 1, 1, 3)
            for n, (top, left, height, width) in enumerate(pattern):
                blocks[rows, top : top + height, columns, left : left + width] = colours[:, n]
        return blocks.reshape(down * self.block, -1, 3)[: self.height, : self.width]

    def _pack(self) -> bytes:
        table = [self.block, len(self.patterns)]
        for pattern in self.patterns:
            table += [len(pattern), *(number for superpixel in pattern for number in superpixel)]
        deflate = zlib.compressobj(strategy=zlib.Z_RLE)
        return bytes(table) + deflate.compress(self.choice.tobytes()) + deflate.flush()

    @classmethod
    def _unpack(cls, height: int, width: int, geometry: bytes) -> Self:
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
    """From a block's bytes to its samples. Areas are powers of two, so the means are exact."""
    covered = footprints(pattern, block).reshape(len(pattern), -1)
    return np.kron(covered.T / covered.sum(1), np.eye(3)).astype(np.float32)
