"""Folders of scenes with boxes round their targets, labelled in COCO, Pascal VOC or YOLO form."""

import math
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import FoveateError, LabelError
from foveate.evaluation.box_formats import (
    ImageLabels,
    Label,
    Report,
    read_coco,
    read_voc,
    read_yolo,
)
from foveate.images.folders import SUFFIXES, find_images
from foveate.images.reader import open_image
from foveate.images.stills.colour import orientation_of
from foveate.tasks.boxes import Box

LABEL_SUFFIXES = (".json", ".xml", ".txt", ".yaml", ".yml", ".names", ".labels")
_NAMES_SHOWN = 5
_SAME_SHAPE = 0.02
"""How far two aspect ratios may differ, by rounding, where one image is a resized other."""

type _Fit = tuple[int, ...]
"""How well a label file's name for an image fits a path. The larger is the better."""


@dataclass(frozen=True)
class LabelledScene:
    """An image and its true boxes, in the pixels of the scene that `read_scene` gives.

    With no boxes, it is known to hold no target. `ignored` holds COCO's crowds and VOC's difficult
    objects: a detector is neither right nor wrong there.
    """

    path: Path
    width: int
    height: int
    boxes: tuple[Box, ...] = ()
    ignored: tuple[Box, ...] = ()


def has_box_labels(folder: Path) -> bool:
    return bool(_parse(find_images(folder, LABEL_SUFFIXES), report=lambda _: None))


def read_box_labels(folder: Path, report: Report) -> list[LabelledScene]:
    """The labelled scenes at any depth of the folder, sorted by path.

    `report` is given a line for each label that is malformed, empty, outside its image or of a
    missing image. The rest are used. A scene that loses every label in that way is left out,
    since it is not known to be empty.
    """
    files = find_images(folder, LABEL_SUFFIXES)
    if not (entries := _parse(files, report)):
        raise LabelError(
            f"{folder} has no box labels; expected a COCO file such as annotations.json, "
            "or a YOLO .txt or VOC .xml file for each image"
        )
    images = [path for path in files if path.suffix.lower() not in LABEL_SUFFIXES]
    labelled = _pair(entries, _ImageIndex(folder, images), report)
    if others := [path for path in images if path not in labelled]:
        names = ", ".join(str(path.relative_to(folder)) for path in others[:_NAMES_SHOWN])
        names += f" and {len(others) - _NAMES_SHOWN:,} more" * (len(others) > _NAMES_SHOWN)
        if entries[0].fractions:  # YOLO needs no file for an image with no target
            labelled |= {path: ImageLabels(path, ()) for path in others}
            report(f"in {folder}, with no label file and so taken to hold no target: {names}")
        else:
            report(f"in {folder}, not labelled and so left out: {names}")
    scenes = [_scene(path, labelled[path], report) for path in sorted(labelled)]
    if not any(scenes):
        raise LabelError(f"none of the box labels in {folder} can be used")
    return [scene for scene in scenes if scene]


def _parse(files: Sequence[Path], report: Report) -> list[ImageLabels]:
    """The labels in the first form that the folder has."""
    for read in (read_coco, read_voc, read_yolo):
        if entries := list(read(files, report)):
            return entries
    return []


def _pair(
    entries: Sequence[ImageLabels], index: _ImageIndex, report: Report
) -> dict[Path, ImageLabels]:
    """Each image's labels. If `seq1/a.png` is missing, its labels must not go to `seq2/a.png`."""
    matches = [(entry, *index.find(entry)) for entry in entries]
    best: dict[Path, _Fit] = {}
    for _, fit, paths in matches:
        best |= {path: max(fit, best.get(path, fit)) for path in paths}
    labelled: dict[Path, ImageLabels] = {}
    repeats: Counter[tuple[Path, Path]] = Counter()
    for entry, fit, paths in matches:
        match [path for path in paths if best[path] == fit]:
            case []:
                report(f"{entry.source}: the image {entry.names[-1]} is missing")
            case [path] if path not in labelled:
                labelled[path] = entry
            case [path] if labelled[path].source == entry.source:  # listed once for each box
                labelled[path].labels.extend(entry.labels)
            case [path]:
                repeats[entry.source, labelled[path].source] += 1
            case [first, second, *_]:
                report(f"{entry.source}: {entry.names[-1]} may be {first} or {second}")
    for (source, first), count in repeats.items():
        report(f"{source}: not used for the {count:,} image(s) that {first} labels too")
    return labelled


class _ImageIndex:
    """Finds an image by the end of its path, since labels keep the paths of another machine."""

    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._folder = folder
        self._endings: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in images:
            *folders, name = _parts(str(path.relative_to(folder)))
            for ending in {*_endings([*folders, name]), *_endings([*folders, Path(name).stem])}:
                self._endings[ending].append(path)

    def find(self, entry: ImageLabels) -> tuple[_Fit, list[Path]]:
        """The images that fit best, and how well."""
        *folders, file = _parts(str(entry.source.relative_to(self._folder)))
        beside = ["images" if name == "labels" else name for name in folders]
        for doubt, name in enumerate(entry.names):
            parts = _parts(name)
            converted = [(Path(parts[-1]).stem,)] * (Path(parts[-1]).suffix in SUFFIXES)
            for ending in (*_endings([*beside, *parts]), *converted):
                fits = {
                    path: (-doubt, len(ending), *self._nearness(path, name, folders, file))
                    for path in self._endings.get(ending, ())
                }
                if best := max(fits.values(), default=()):
                    return best, [path for path in fits if fits[path] == best]
        return (), []

    def _nearness(self, image: Path, name: str, folders: Sequence[str], file: str) -> _Fit:
        """`instances_val.json` and `labels/val/` both mean the images under a folder `val`."""
        own = _parts(str(image.relative_to(self._folder)))[:-1]
        shared = sum(part in folders or part in file for part in own)
        has_same_case = name.endswith((image.name, image.stem))
        return shared, has_same_case, -len(own)


def _parts(path: str) -> list[str]:
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return [part for part in parts[:-1] if part not in ("", ".", "..")] + parts[-1:]


def _endings(parts: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (tuple(parts[start:]) for start in range(len(parts)))


def _scene(path: Path, entry: ImageLabels, report: Report) -> LabelledScene | None:
    try:
        with open_image(path, sys.maxsize) as header:
            orientation = orientation_of(header)
            # Pillow gives a TIFF's size as it is shown, and any other as it is stored.
            is_stored_sideways = orientation >= 5 and header.format != "TIFF"
            width, height = header.size[::-1] if is_stored_sideways else header.size
    except FoveateError as error:
        report(f"{path}: {error}")
        return None
    drawn_on = (1, 1) if entry.fractions else entry.size or (width, height)
    if entry.fractions or _has_shape(drawn_on, width, height):
        orientation = 1
    elif orientation < 5 or not _has_shape(drawn_on, height, width):
        report(
            f"{entry.source}: its labels are for {drawn_on[0]:g}×{drawn_on[1]:g} pixels, "
            f"but {path} is {width}×{height}, which is another shape"
        )
        return None
    kept: dict[bool, dict[Box, None]] = {False: {}, True: {}}  # in order, and each box once
    for label in entry.labels:
        try:
            box = _place(label, drawn_on, orientation, Box(0, 0, width, height))
            kept[label.ignored][box] = None
        except LabelError as error:
            report(f"{label.name}: the box for {path.name} {error}")
    if entry.labels and not any(kept.values()):
        return None
    return LabelledScene(path, width, height, tuple(kept[False]), tuple(kept[True]))


def _has_shape(size: tuple[float, float], width: int, height: int) -> bool:
    return math.isclose(size[0] * height, size[1] * width, rel_tol=_SAME_SHAPE)


def _place(label: Label, drawn_on: tuple[float, float], orientation: int, frame: Box) -> Box:
    """The label's box in the scene, whose edges are those of `frame`."""
    if label.box is None or not all(map(math.isfinite, label.box.edges)):
        raise LabelError("is malformed")
    box = _upright(label.box, drawn_on, orientation)
    width, height = drawn_on[::-1] if orientation >= 5 else drawn_on
    box = box.scaled(frame.width / width, frame.height / height)
    if box.area < 1:
        raise LabelError("is empty")
    if (box := box.clipped(frame)).area < 1:
        raise LabelError(f"is outside its {frame.width}×{frame.height} pixels")
    return box


def _upright(box: Box, size: tuple[float, float], orientation: int) -> Box:
    """From the stored image of this size to the image as its EXIF orientation shows it."""
    width, height = size
    if orientation in (7, 8):
        box = box.at(width - box.right, box.top, width - box.left, box.bottom)
    if orientation in (6, 7):
        box = box.at(box.left, height - box.bottom, box.right, height - box.top)
    return box.at(box.top, box.left, box.bottom, box.right) if orientation >= 5 else box
