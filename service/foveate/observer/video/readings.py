"""A frame's glimpses, as the video network takes them."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from foveate.arrays import Planes
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import CELL, Pattern, Superpixels, grid
from foveate.light import CURVES, Floats, ToneCurve
from foveate.observer.protocol import ObserverConfig, readout_of
from foveate.observer.superpixel.canvas import ACROSS, DIAGONAL, DOWN, grow
from foveate.observer.superpixel.gaze import SuperpixelGaze
from foveate.observer.video.planning import DEPTHS, Depth


class Reading(NamedTuple):
    samples: Planes
    """3 × H × W, padded to whole cells: the square root of each pixel's sample, as light."""
    depth: Depth
    noise: float
    """In grey levels."""
    curve: ToneCurve


def read(glimpses: Sequence[Glimpse], config: ObserverConfig) -> Reading:
    curve, noise = CURVES[glimpses[0].coding or "light"], max(each.noise for each in glimpses)
    readouts = [readout_of(glimpse, Superpixels) for glimpse in glimpses]
    if not (all(map(_reads_whole_cells, readouts)) and readouts[0].choice.all()):
        levels, depth = _derived(glimpses, config)
        return Reading(np.sqrt(curve.decode(levels) / 255), depth, noise, curve)
    rows, columns = grid(config.height, config.width)
    samples = np.empty((3, rows * CELL, columns * CELL), np.float32)
    depth = np.zeros((2, rows, columns), np.uint8)
    for readout, glimpse in zip(readouts, glimpses, strict=True):
        _draw(readout, _roots(curve).take(glimpse.samples), samples, depth)
    return Reading(samples, depth, noise, curve)


@cache
def _roots(curve: ToneCurve) -> Floats:
    return np.sqrt(curve.decode(np.arange(256, dtype=np.uint8)) / 255)


def _reads_whole_cells(readout: Superpixels) -> bool:
    return readout.block == CELL and all(map(_tiles, readout.patterns))


@lru_cache(maxsize=256)
def _tiles(pattern: Pattern) -> bool:
    """Whether it covers a cell with equal superpixels, in row order."""
    _, _, height, width = pattern[0]
    sizes = {part[2:] for part in pattern}
    whole = len(pattern) * height * width == CELL**2
    return whole and len(sizes) == 1 and list(pattern) == sorted(pattern)


def _draw(readout: Superpixels, values: Floats, planes: Planes, depth: Depth) -> None:
    """Draw the cells that were not read more finely before."""
    _, down, across = depth.shape
    line = f"V{CELL * planes.itemsize}"  # one row of one cell, which is copied as one value
    for pattern, rows, columns, span in readout.groups:
        _, _, height, width = pattern[0]
        finer = 2.0 ** depth[:, rows, columns].sum(0) <= len(pattern)
        colours = values[span].reshape(len(rows), -1, 3)[finer].swapaxes(1, 2)
        rows, columns = rows[finer], columns[finer]
        lines = np.ascontiguousarray(colours.repeat(width, 2)).view(line)[..., None]
        planes.view(line).reshape(3, down, -1, height, across)[:, rows, ..., columns] = lines
        depth[:, rows, columns] = [[math.log2(CELL // side)] for side in (height, width)]


def _derived(glimpses: Sequence[Glimpse], config: ObserverConfig) -> tuple[Planes, Depth]:
    """Grey levels and depths from glimpses that read parts of cells, as version 0.1's did.

    They are put together as those of a still are. A cell that was read unevenly is rebuilt as a
    still's is too, and then counts as read in full.
    """
    still = SuperpixelGaze(config)
    for glimpse in glimpses:
        if not _is_scattered(readout_of(glimpse, Superpixels)):
            still.absorb(glimpse)
    canvas, (rows, columns) = still.canvas, grid(config.height, config.width)
    cells = canvas.depth.reshape(-1, rows, CELL // 2, columns, CELL // 2)
    least, most = cells.min((2, 4)), cells.max((2, 4))
    uneven = (least != most)[: DIAGONAL + 1].any(0) | (most[DIAGONAL] < most[:DIAGONAL].min(0))
    levels = canvas.at(1).clip(0, 255)  # a derived value may overshoot
    if uneven.any():
        margins = (0, -config.height % CELL), (0, -config.width % CELL), (0, 0)
        rebuilt = np.moveaxis(np.pad(still.picture(), margins, "edge"), -1, 0)
        levels = np.where(grow(uneven, CELL), rebuilt, levels)
    return levels, np.where(uneven, np.uint8(DEPTHS - 1), most[[DOWN, ACROSS]])


def _is_scattered(readout: Superpixels) -> bool:
    """Whether it reads under a quarter of each block, from which no mean can be derived."""
    areas = (sum(part.height * part.width for part in pattern) for pattern in readout.patterns)
    return all(4 * area < readout.block**2 for area in areas)
