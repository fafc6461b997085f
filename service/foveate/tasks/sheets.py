"""Packing the overview and the windows onto sheets, so that a detector is called once or twice.

A detector costs about as much for a tiny window as for a whole tile, since it enlarges or pads
its input. It also knows targets best at their size in the scene, and with something round them.
So each window is enlarged towards the scene's scale, framed by the overview's samples of its
surroundings, and laid beside the others.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.camera.windows import View, Window
from foveate.tasks.boxes import Box
from foveate.tasks.detector_outputs import BACKGROUND

_ZOOMS = (4, 3, 2, 1.5, 1)
"""A sheet's pixels for each sample, in the order tried. Below 1, samples would be lost."""
_MOST_AREA = 0.2
"""Zooming may add sheets until they have this share of the scene's pixels."""
_MARGIN, _GAP = 16, 8
"""In a sheet's pixels: the surroundings on each side of a window, and the space between tiles."""
_NEAR, _MOST_GROWTH = 0.5, 2
"""For joining windows: their gap ÷ their shortest side, and the samples after ÷ those before."""
_OVERLAP = 0.2
"""Between the tiles of a window that is larger than a sheet."""


@dataclass(frozen=True)
class Tile:
    """The `region` of the scene that shows a window, and the `scale` that it is drawn at."""

    window: Window
    region: Box
    scale: float

    @property
    def grain(self) -> float:
        """The scene's pixels across the finest detail that it shows."""
        return max(self.window.bin, 1 / self.scale)

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height on a sheet."""
        width, height = self.region.width, self.region.height
        return max(round(width * self.scale), 1), max(round(height * self.scale), 1)


@dataclass(frozen=True)
class Sheet:
    """Tiles, and the place of each in the sheet's pixels."""

    tiles: list[Tile]
    places: list[Box]

    @classmethod
    def of(cls, tile: Tile) -> Self:
        return cls([tile], [Box(0, 0, *tile.size)])

    def draw(self, views: Sequence[View]) -> Picture:
        width = max(place.right for place in self.places)
        height = max(place.bottom for place in self.places)
        sheet = Image.new("RGB", (int(width), int(height)), (BACKGROUND,) * 3)
        for view in sorted(views, key=lambda view: -view.window.bin):
            samples, seen = Image.fromarray(view.picture), box_of(view.window)
            for tile, place in zip(self.tiles, self.places, strict=True):
                part = carry(tile.region.clipped(seen), tile.region, place)
                if (part := part.at(*map(round, part.edges))).area:
                    whole = Box(0, 0, *samples.size)
                    source = carry(carry(part, place, tile.region), seen, whole).clipped(whole)
                    size = int(part.width), int(part.height)
                    resized = samples.resize(size, Image.Resampling.BICUBIC, source.edges)
                    sheet.paste(resized, (int(part.left), int(part.top)))
        return np.array(sheet)


def box_of(window: Window) -> Box:
    return Box(window.left, window.top, window.right, window.bottom)


def carry(box: Box, old: Box, new: Box) -> Box:
    """The box that lies in `new` as this one lies in `old`."""
    scaled = box.moved(-old.left, -old.top).scaled(new.width / old.width, new.height / old.height)
    return scaled.moved(new.left, new.top)


def join(windows: Sequence[Window]) -> list[Window]:
    """One window round neighbours, where that is not much larger: a target may span them."""
    for one, other in combinations(windows, 2):
        left, top = min(one.left, other.left), min(one.top, other.top)
        width, height = max(one.right, other.right) - left, max(one.bottom, other.bottom) - top
        both = Window(left, top, width, height, min(one.bin, other.bin))
        gap = max(width - one.width - other.width, height - one.height - other.height)
        are_near = gap <= _NEAR * min(one.width, one.height, other.width, other.height)
        if are_near and both.count <= _MOST_GROWTH * (one.count + other.count):
            return join([both, *(each for each in windows if each not in (one, other))])
    return list(windows)


def lay_out(windows: Sequence[Window], height: int, width: int) -> list[Sheet]:
    """Sheets of at most `height` × `width` pixels. The first window is the whole scene."""
    scene = box_of(windows[0])
    most = max(_MOST_AREA * scene.area / (height * width), 1)
    for zoom in _ZOOMS:
        tiles = [tile for window in windows for tile in _tiles(window, zoom, scene, height, width)]
        # Many detectors enlarge a picture by its short side, so a square costs least.
        area = sum((tile.size[0] + _GAP) * (tile.size[1] + _GAP) for tile in tiles)
        square = max(math.ceil(1.1 * math.sqrt(area)), *(tile.size[0] for tile in tiles))
        sheets = min((_pack(tiles, height, side) for side in (min(square, width), width)), key=len)
        if len(sheets) <= most:
            break
    return sheets


def _tiles(window: Window, zoom: float, scene: Box, height: int, width: int) -> Iterator[Tile]:
    """The window whole, shrunk if need be; and if it was shrunk, also in overlapping parts."""
    scale = min(zoom / window.bin, 1)
    margin = _MARGIN / scale
    region = Box(
        window.left - margin, window.top - margin, window.right + margin, window.bottom + margin
    ).clipped(scene)
    fitted = min(scale, width / region.width, height / region.height)
    yield Tile(window, region, fitted)
    if fitted < min(scale, 1 / window.bin):
        columns = _spans(region.left, region.right, width / scale)
        rows = _spans(region.top, region.bottom, height / scale)
        for (top, bottom), (left, right) in product(rows, columns):
            yield Tile(window, Box(left, top, right, bottom), scale)


def _spans(start: float, end: float, length: float) -> list[tuple[float, float]]:
    spare = max(end - start - length, 0)
    count = math.ceil(spare / (length * (1 - _OVERLAP))) + 1
    starts = start + np.linspace(0, spare, count).astype(int)
    return [(first, min(first + length, end)) for first in starts.tolist()[:-1]] + [
        (start + spare, end)
    ]


def _pack(tiles: Sequence[Tile], height: int, width: int) -> list[Sheet]:
    """Guillotine packing: each tile, the tallest first, takes the first free room that fits."""
    sheets: list[Sheet] = []
    free: list[tuple[Sheet, Box]] = []
    for tile in sorted(tiles, key=lambda tile: -tile.size[1]):
        across, down = tile.size
        fits = (
            n for n, (_, room) in enumerate(free) if room.width >= across and room.height >= down
        )
        if (index := next(fits, len(free))) == len(free):
            sheets.append(Sheet([], []))
            free.append((sheets[-1], Box(0, 0, width, height)))
        sheet, room = free[index]
        place = Box(0, 0, across, down).moved(room.left, room.top)
        sheet.tiles.append(tile)
        sheet.places.append(place)
        beside = Box(place.right + _GAP, room.top, room.right, place.bottom)
        below = Box(room.left, place.bottom + _GAP, room.right, room.bottom)
        free[index : index + 1] = [(sheet, rest) for rest in (beside, below) if rest.area]
    return sheets
