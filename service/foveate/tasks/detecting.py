"""`detect`: run the loop on an image, and the user's detector on the overview and the windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from foveate.camera.glimpse import Glimpse
from foveate.camera.windows import View, Window
from foveate.episode import pair, saccades
from foveate.errors import check_range
from foveate.images import ImageSource
from foveate.ledger import Totals
from foveate.observer.observer import Observer
from foveate.options import Options, takes_options
from foveate.tasks.boxes import SAME_TARGET, Box, corners, merge, overlaps, shares_inside
from foveate.tasks.detectors import THRESHOLD, Detector, DetectorSource, counts, load_detector
from foveate.tasks.sheets import Sheet, Tile, box_of, carry, join, lay_out

WINDOWS = Options(preset="windows")
"""The options of `detect` where the caller gives none."""

_SHEET = 640, 640
"""For a detector that states no size: small enough that few would shrink it."""
_SOME, _MOSTLY, _WHOLLY = 0.05, 0.7, 0.9
"""Shares of one box that lie inside another."""
_EDGE = 2
"""A box that ends within this many pixels of its tile's edge may go on beyond it."""
_FEW_SAMPLES = 12
"""A box of fewer samples across than this is a guess, which a finer window may overrule."""


@dataclass(frozen=True, eq=False)
class Reading:
    """What the camera read of a scene, as small pictures: the whole scene's first."""

    views: Sequence[View]
    glimpses: tuple[Glimpse, ...]
    operations: int

    @classmethod
    def of(cls, image: ImageSource, options: Options) -> Self:
        camera, observer = pair(image, Observer, options)
        glimpses = tuple(saccades(camera, observer))
        return cls(observer.views(), glimpses, observer.operations)

    def detect(self, detector: Detector, threshold: float = THRESHOLD) -> Detection:
        boxes = find_in_views(detector, self.views, threshold)
        windows = tuple(view.window for view in self.views[1:])
        scene = self.views[0].window
        return Detection(boxes, windows, scene.height, scene.width, self.glimpses, self.operations)


@dataclass(frozen=True, eq=False)
class Detection:
    """The boxes in the pixels of a `height` × `width` scene, the best first, and what was read."""

    boxes: tuple[Box, ...]
    windows: tuple[Window, ...]
    height: int
    width: int
    glimpses: tuple[Glimpse, ...]
    operations: int

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(box.text for box in self.boxes if box.text)

    @property
    def totals(self) -> Totals:
        return replace(Totals.of(self.glimpses), operations=self.operations)

    @property
    def pixels_read(self) -> int:
        return self.totals.pixels_read

    @property
    def share(self) -> float:
        """The pixels read ÷ the scene's pixels."""
        return self.totals.share

    def record(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            "boxes": [asdict(box) for box in self.boxes],
            "windows": [asdict(window) for window in self.windows],
            "height": self.height,
            "width": self.width,
            "glimpses": len(self.glimpses),
            "pixels_read": self.pixels_read,
            "share": self.share,
        }


@takes_options("budget", "preset", "seed", without=["size"], defaults=WINDOWS)
def detect(
    image: ImageSource, detector: DetectorSource, options: Options, *, threshold: float = THRESHOLD
) -> Detection:
    """Read up to `budget` of an image's pixels, and find or read the targets in what was read.

    Boxes that score under `threshold` are dropped. A detector given by name is loaded on every
    call; `load_detector` loads it once.
    """
    check_range("threshold", threshold, 0, 1)
    loaded = load_detector(detector)
    return Reading.of(image, options).detect(loaded, threshold)


def find_in_views(
    detector: Detector, views: Sequence[View], threshold: float = THRESHOLD
) -> tuple[Box, ...]:
    """Each target once, in the scene's pixels. `views` are those of `Observer.views`."""
    if len(views) == 1 and views[0].window.bin == 1:
        return detector.find(views[0].picture, threshold)
    return find_on_sheets(detector, views, threshold)


class _Sighting(NamedTuple):
    """A box in the scene, the scene's pixels across one sample of it, and whether it is cut off."""

    box: Box
    grain: float
    is_cut: bool = False


def find_on_sheets(detector: Detector, views: Sequence[View], threshold: float) -> tuple[Box, ...]:
    scene, windows = views[0].window, join([view.window for view in views[1:]])
    if detector.reads:
        return _read(detector, views, windows, threshold)
    waiting = lay_out([scene, *windows], *detector.size or _SHEET)
    tiles = [tile for sheet in waiting for tile in sheet.tiles]
    sightings: list[_Sighting] = []
    while waiting:
        sheet = waiting.pop()
        boxes = detector.boxes(picture := sheet.draw(views))
        # Only its answer shows that a callable is a reader, or gives just one box a picture.
        if len(boxes) == 1:
            if boxes[0].text is not None and boxes[0].edges == (0, 0, *picture.shape[1::-1]):
                return _read(detector, views, windows, threshold)
            if _spans_tiles(boxes[0], sheet):
                waiting += map(Sheet.of, sheet.tiles)
                continue
        kept = [box for box in boxes if counts(box, threshold)]
        sightings += _in_scene(kept, sheet, box_of(scene))
    return _merged(_without_guesses(sightings, tiles))


def _spans_tiles(box: Box, sheet: Sheet) -> bool:
    parts = (box.clipped(place).area / max(min(box.area, place.area), 1) for place in sheet.places)
    return sum(part > _SOME for part in parts) > 1


def _read(
    reader: Detector, views: Sequence[View], windows: Sequence[Window], threshold: float
) -> tuple[Box, ...]:
    """A reader would make up a text for the overview, so it gets that only if that is all."""
    found = []
    for window in windows or [views[0].window]:
        sheet = Sheet.of(Tile(window, box_of(window), 1 / window.bin))
        boxes = reader.find(sheet.draw(views), threshold)
        found += [carry(box, sheet.places[0], box_of(window)) for box in boxes]
    return merge(found)


def _in_scene(boxes: Sequence[Box], sheet: Sheet, scene: Box) -> Iterator[_Sighting]:
    """The boxes that lie on one tile, with their middles in its window."""
    for box, shares in zip(
        boxes, shares_inside(corners(boxes), corners(sheet.places)), strict=True
    ):
        tile, place = sheet.tiles[shares.argmax()], sheet.places[shares.argmax()]
        found, window = carry(box.clipped(place), place, tile.region).clipped(scene), tile.window
        x, y = (found.left + found.right) / 2, (found.top + found.bottom) / 2
        in_window = window.left <= x <= window.right and window.top <= y <= window.bottom
        if shares.max() >= _MOSTLY and in_window:
            at_edge = (np.subtract(box.edges, place.edges) * [1, 1, -1, -1]) < _EDGE
            is_cut = (at_edge & np.not_equal(tile.region.edges, scene.edges)).any()
            yield _Sighting(found, tile.grain, bool(is_cut))


def _without_guesses(sightings: Sequence[_Sighting], tiles: Sequence[Tile]) -> Iterator[_Sighting]:
    """A box of few samples counts only where the detector had no finer look."""
    shown = corners(tile.region.clipped(box_of(tile.window)) for tile in tiles)
    grains = np.array([tile.grain for tile in tiles])
    for each in sightings:
        is_guess = min(each.box.width, each.box.height) < _FEW_SAMPLES * each.grain
        shares = shares_inside(corners([each.box]), shown[grains < each.grain])
        if not (is_guess and (shares > _WHOLLY).any()):
            yield each


def _merged(sightings: Iterable[_Sighting]) -> tuple[Box, ...]:
    """Of the boxes for one target, a whole one beats a cut one, and a finer one a coarser one."""
    ranked = sorted(sightings, key=lambda each: (each.is_cut, each.grain, -each.box.score))
    edges, grains = corners(each.box for each in ranked), np.array([each.grain for each in ranked])
    labels = np.array([each.box.label for each in ranked], object)
    kept = np.zeros(len(ranked), bool)
    for n, each in enumerate(ranked):
        same_label, are_finer = labels[kept] == each.box.label, grains[kept] < each.grain
        same = overlaps(edges[None, n], edges[kept])[0] > SAME_TARGET
        core = edges[None, n] + each.grain * np.array([1, 1, -1, -1])  # blur widens a target
        same |= are_finer & (overlaps(core, edges[kept])[0] > SAME_TARGET)
        part = each.is_cut & (shares_inside(edges[None, n], edges[kept])[0] > _MOSTLY)
        # A coarser look often gets the class wrong too.
        kept[n] = not ((same & are_finer) | (same_label & (same | part))).any()
    return merge([each.box for each in compress(ranked, kept)])
