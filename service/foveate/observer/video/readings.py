"""A frame's glimpses, and how they differ from what a picture would have given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture, batches, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import CELL, Superpixels, footprints, grid
from foveate.light import CURVES, Floats, ToneCurve, to_bytes
from foveate.observer.protocol import ObserverConfig, readout_of
from foveate.observer.superpixel.canvas import ACROSS, DIAGONAL, DOWN, grow
from foveate.observer.superpixel.gaze import SuperpixelGaze
from foveate.observer.video.layers import COLOUR_SIDE, Cells, colour_basis, grey_basis, split
from foveate.observer.video.planning import DEPTHS, PATTERNS, Depth

type Halvings = tuple[int, int]
"""The depth of one cell: down, and across."""

_HALVINGS = {pattern: halvings for halvings, pattern in PATTERNS.items()}


class Group(NamedTuple):
    """Cells of one depth, by their numbers in row order, and cells × samples × 3 light."""

    halvings: Halvings
    cells: NDArray[np.intp]
    light: Floats


class Surprise(NamedTuple):
    """Haar coefficients of the samples, less those that a picture would have given."""

    grey: Floats
    colour: Floats

    @property
    def misfit(self) -> Floats:
        """Each cell's mean square."""
        return np.asarray(np.add(*(np.vecdot(each, each) / each.shape[2] for each in self)))


class _Sampling(NamedTuple):
    """Matrices for one depth: from a cell's values to its samples, and on to its coefficients."""

    means: Floats
    coefficients: Floats


@dataclass(frozen=True)
class Reading:
    """Every cell is in a group, and a later group replaces an earlier. `noise` is in grey levels.

    `grey_only` samples sum a Bayer filter's colours, so they say nothing of colour.
    """

    groups: Sequence[Group]
    depth: Depth
    noise: float
    curve: ToneCurve
    grey_only: bool

    @property
    def quarters(self) -> Floats:
        """The grey light in bins of 4. A coarser sample is repeated."""
        rows, columns = self.depth.shape[1:]
        found = np.empty((rows * columns, 4), np.float32)
        for (halvings, cells, _), (grey, _) in zip(self.groups, self._values, strict=True):
            found[cells] = np.square(grey) @ _shares(halvings, 2)
        return found.reshape(rows, columns, 2, 2).swapaxes(1, 2).reshape(2 * rows, -1)

    def surprise(self, expected: Cells) -> Surprise:
        old_grey, old_colour = (each.reshape(-1, each.shape[2]) for each in expected[:2])
        new_grey, new_colour = np.empty_like(old_grey), np.zeros_like(old_colour)
        for (halvings, cells, _), (grey, colour) in zip(self.groups, self._values, strict=True):
            of_grey, of_colour = _sampling(halvings)
            light = old_grey.take(cells, 0)
            light *= light
            new_grey[cells] = (grey - np.sqrt(light @ of_grey.means)) @ of_grey.coefficients
            if not self.grey_only:
                means = old_colour.take(cells, 0) @ of_colour.means
                new_colour[cells] = (colour - means) @ of_colour.coefficients
        shape = (*self.depth.shape[1:], -1)
        return Surprise(new_grey.reshape(shape), new_colour.reshape(shape))

    def show_whole_cells(self, picture: Picture) -> None:
        """Draw the cells that were read in full, whose colours are finer than the layers'."""
        columns = self.depth.shape[2]
        blocks = picture.reshape(-1, CELL, columns, CELL, 3)
        for halvings, cells, light in self.groups:
            if min(halvings) == DEPTHS - 1 and not self.noise:
                pixels = to_bytes(self.curve.encode(255 * light)).reshape(-1, CELL, CELL, 3)
                blocks[cells // columns, :, cells % columns] = pixels

    @cached_property
    def _values(self) -> list[tuple[Floats, Floats]]:
        """Each group's grey and colour, as cells × values."""
        parts = ((split(group.light), len(group.cells)) for group in self.groups)
        return [(grey, colour.reshape(count, -1)) for (grey, colour), count in parts]


def read(glimpses: Sequence[Glimpse], config: ObserverConfig) -> Reading:
    curve, noise = CURVES[glimpses[0].coding or "light"], max(each.noise for each in glimpses)
    readouts = [readout_of(glimpse, Superpixels) for glimpse in glimpses]
    if all(map(_reads_whole_cells, readouts)) and readouts[0].choice.all():
        groups = [group for glimpse in glimpses for group in _groups(glimpse, curve)]
    else:
        groups = list(_derived(glimpses, config, curve))
    groups.sort(key=lambda group: sum(group.halvings))
    depth = np.empty((2, *grid(config.height, config.width)), np.uint8)
    for halvings, cells, _ in groups:
        depth[0].flat[cells], depth[1].flat[cells] = halvings
    parts = [
        Group(halvings, cells[some], light[some])
        for halvings, cells, light in groups
        for some in batches(len(cells), _sampling(halvings)[1].means.size)
    ]
    bayer = config.profile.colour_filter == "bayer"
    grey_only = bayer and all(is_grey(each.samples) for each in glimpses)
    return Reading(parts, depth, noise, curve, grey_only)


@cache
def _shares(halvings: Halvings, side: int) -> Floats:
    """Samples × bins: how much each sample covers of each of a cell's `side` × `side` bins."""
    covered = footprints(PATTERNS[halvings], CELL)
    bins = covered.reshape(-1, side, CELL // side, side, CELL // side)
    return np.asarray(bins.mean((2, 4), np.float32).reshape(len(covered), -1))


@cache
def _sampling(halvings: Halvings) -> list[_Sampling]:
    """For grey, and for colour."""
    colours = np.kron(_shares(halvings, COLOUR_SIDE), np.eye(3, dtype=np.float32))
    layers = (_shares(halvings, CELL), grey_basis()), (colours, colour_basis())
    return [_Sampling(shares.T / shares.sum(1), shares @ basis.T) for shares, basis in layers]


def _reads_whole_cells(readout: Superpixels) -> bool:
    return readout.block == CELL and all(each in _HALVINGS for each in readout.patterns)


def _groups(glimpse: Glimpse, curve: ToneCurve) -> Iterator[Group]:
    readout, light = readout_of(glimpse, Superpixels), curve.decode(glimpse.samples) / 255
    for pattern, rows, columns, span in readout.groups:
        cells = rows * readout.choice.shape[1] + columns
        yield Group(_HALVINGS[pattern], cells, light[span].reshape(len(cells), -1, 3))


def _derived(
    glimpses: Sequence[Glimpse], config: ObserverConfig, curve: ToneCurve
) -> Iterator[Group]:
    """Groups from glimpses that read parts of cells, as version 0.1's did.

    They are put together as those of a still are. A cell that was read unevenly is rebuilt as a
    still's is too, and then counts as read in full.
    """
    still = SuperpixelGaze(config)
    for glimpse in glimpses:
        if not _is_scattered(readout_of(glimpse, Superpixels)):
            still.absorb(glimpse)
    canvas, (rows, columns) = still.canvas, grid(config.height, config.width)
    blocks = canvas.depth.reshape(-1, rows, CELL // 2, columns, CELL // 2)
    least, most = blocks.min((2, 4)), blocks.max((2, 4))
    uneven = (least != most)[: DIAGONAL + 1].any(0) | (most[DIAGONAL] < most[:DIAGONAL].min(0))
    levels = canvas.at(1).clip(0, 255)  # a derived value may overshoot
    if uneven.any():
        margins = (0, -config.height % CELL), (0, -config.width % CELL), (0, 0)
        rebuilt = np.moveaxis(np.pad(still.picture(), margins, "edge"), -1, 0)
        levels = np.where(grow(uneven, CELL), rebuilt, levels)
    light = (curve.decode(levels) / 255).reshape(3, rows, CELL, columns, CELL)
    light = light.transpose(1, 3, 2, 4, 0).reshape(-1, CELL, CELL, 3)
    depth = np.where(uneven, DEPTHS - 1, most[[DOWN, ACROSS]]).reshape(2, -1)
    for down, across in PATTERNS:
        if len(cells := np.flatnonzero((depth[0] == down) & (depth[1] == across))):
            samples = light[cells, :: CELL >> down, :: CELL >> across]
            yield Group((down, across), cells, samples.reshape(len(cells), -1, 3))


def _is_scattered(readout: Superpixels) -> bool:
    """Whether it reads under a quarter of each block, from which no mean can be derived."""
    areas = (sum(part.height * part.width for part in pattern) for pattern in readout.patterns)
    return all(4 * area < readout.block**2 for area in areas)
