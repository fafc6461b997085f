"""Parsers of COCO, Pascal VOC and YOLO labels. They open no image."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from foveate.errors import LabelError, TextError
from foveate.files import read_text
from foveate.tasks.boxes import Box
from foveate.tasks.class_names import read_class_names

type Report = Callable[[str], None]
"""Is told of each label that cannot be used, in a line that names it."""

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError)
_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_YOLO_LINE = re.compile(r"^\s*\d[\d.]*([ \t,]+[-\d.][-+\d.e]*){4}", re.MULTILINE)


@dataclass(frozen=True)
class Label:
    """`name` says where it is written. `box` is None if it is malformed."""

    name: str
    box: Box | None
    ignored: bool = False


@dataclass(frozen=True)
class ImageLabels:
    """What the file `source` says of one image.

    `names` are the paths that may lead to the image, the likeliest first. `size` is the width and
    height that the boxes were drawn on, if it is stated. With `fractions`, the boxes span 0 to 1.
    """

    source: Path
    names: Sequence[str]
    size: tuple[float, float] | None = None
    labels: list[Label] = field(default_factory=list)
    fractions: bool = False


def read_coco(files: Sequence[Path], report: Report) -> Iterator[ImageLabels]:
    """Files with COCO's usual names come first, since an image keeps its first labels."""
    usual = ("annotations.json", "_annotations.coco.json")
    for path in sorted(_with_suffix(files, ".json"), key=lambda path: path.name not in usual):
        text = _text(path, report)
        if '"images"' not in text and path.name not in usual:
            continue
        try:
            document = json.loads(text)
            if isinstance(document, dict) and document.keys() >= {"images", "annotations"}:
                yield from _coco_images(path, document, report)
        except (*_MALFORMED, RecursionError) as error:
            raise LabelError(f"{path} is not in COCO's format: {error!r:.200}") from error


def _coco_images(path: Path, document: dict[str, Any], report: Report) -> Iterator[ImageLabels]:
    names = {
        str(each["id"]): str(each.get("name") or "").strip()
        for each in document.get("categories") or ()
    }
    images: dict[str, ImageLabels] = {}
    for image in document["images"]:
        size = _size(image.get("width"), image.get("height"))
        entry = ImageLabels(path, [str(image["file_name"])], size)
        if images.setdefault(str(image["id"]), entry).names != entry.names:
            raise ValueError(f"two images have the id {image['id']}")
    for number, annotation in enumerate(document["annotations"] or (), 1):
        name = f"{path}, annotation {annotation.get('id', number)}"
        if (owner := images.get(str(annotation.get("image_id")))) is None:
            report(f"{name}: no image has the id {annotation.get('image_id')}")
        else:
            ignored = any(_is_set(annotation.get(flag)) for flag in ("iscrowd", "ignore"))
            owner.labels.append(Label(name, _coco_box(annotation, names), ignored))
    yield from images.values()


def _coco_box(annotation: dict[str, Any], names: Mapping[str, str]) -> Box | None:
    try:
        if annotation.get("bbox"):
            left, top, width, height = map(float, annotation["bbox"])
            edges = left, top, left + width, top + height
        else:
            edges = _round([float(n) for polygon in annotation["segmentation"] for n in polygon])
        text = annotation.get("text", (annotation.get("attributes") or {}).get("text"))
    except _MALFORMED:
        return None
    category = str(annotation.get("category_id", ""))
    return Box(
        *edges,
        label=names.get(category) or category or None,
        text=None if text is None else str(text),
        class_id=int(category) if category.isdecimal() else None,
    )


def read_voc(files: Sequence[Path], report: Report) -> Iterator[ImageLabels]:
    for path in _with_suffix(files, ".xml"):
        if not re.search(r"<annotation[\s>]", text := _text(path, report)):
            continue
        try:
            root = ElementTree.fromstring(text.strip())
        except ElementTree.ParseError as error:
            report(f"{path} is not well-formed XML: {error}")
            continue
        labels = [
            Label(f"{path}, object {number}", _voc_box(each), _is_set(each.findtext("difficult")))
            for number, each in enumerate(root.findall("object"), 1)
        ]
        # People rename an image and its label file together, and <filename> keeps the old name.
        names = [path.stem, (root.findtext("filename") or path.stem).strip()]
        size = _size(root.findtext("size/width"), root.findtext("size/height"))
        yield ImageLabels(path, names, size, labels)


def _voc_box(element: ElementTree.Element) -> Box | None:
    """VOC gives the first and last pixel of a box, and counts pixels from 1."""
    try:
        left, top, right, bottom = (
            _number(element.findtext(f"bndbox/{edge}", ""))
            for edge in ("xmin", "ymin", "xmax", "ymax")
        )
    except ValueError:
        return None
    return Box(left - 1, top - 1, right, bottom, label=element.findtext("name", "").strip() or None)


def read_yolo(files: Sequence[Path], report: Report) -> Iterator[ImageLabels]:
    """Text files with no line of YOLO's, such as a README or captions, are passed over."""
    texts = {path: _text(path, report, blank="?") for path in _with_suffix(files, ".txt")}
    if not any(map(_YOLO_LINE.search, texts.values())):
        return
    names, has_keypoints = _yolo_classes(files)
    images = {path.stem for path in files if path not in texts}
    for path, text in texts.items():
        if path.stem in images or _YOLO_LINE.search(text):
            labels = [
                Label(f"{path}, line {number}", _yolo_box(line, names, has_keypoints))
                for number, line in enumerate(text.splitlines(), 1)
                if line.strip() and not line.startswith("#")
            ]
            yield ImageLabels(path, [path.stem], None, labels, fractions=True)


def _yolo_box(line: str, names: Mapping[str, str], has_keypoints: bool) -> Box | None:
    """A class, and then a centre and a size, or a polygon. A score or keypoints may follow."""
    fields = line.replace(",", " " if "." in line else ".").split()
    try:
        kind, *numbers = map(float, fields)
        if len(numbers) < 6 or has_keypoints:
            x, y, width, height = numbers[:4]
            edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        else:
            edges = _round(numbers[: len(numbers) // 2 * 2])
    except ValueError:
        return None
    if not (kind.is_integer() and kind >= 0):
        return None
    return Box(*edges, label=names.get(f"{kind:.0f}", f"{kind:.0f}"), class_id=int(kind))


def _yolo_classes(files: Sequence[Path]) -> tuple[Mapping[str, str], bool]:
    """Each class number's name, and whether the lines end in keypoints."""
    by_depth = sorted(files, key=lambda path: len(path.parts))
    for path in _with_suffix(by_depth, ".yaml", ".yml"):
        try:  # this loader makes only text, so a class named "no" keeps its name
            settings = yaml.load(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise LabelError(f"{path} is not YAML: {error}") from error
        if isinstance(settings, dict) and isinstance(names := settings.get("names"), list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(n): str(name) for n, name in pairs}, "kpt_shape" in settings
    if listed := next((path for path in by_depth if path.name.lower() in _CLASS_LISTS), None):
        return {str(n): aliases[-1] for n, aliases in enumerate(read_class_names(listed))}, False
    return {}, False


def _with_suffix(files: Sequence[Path], *suffixes: str) -> list[Path]:
    return [path for path in files if path.suffix.lower() in suffixes]


def _text(path: Path, report: Report, blank: str = "") -> str:
    """The file's text, or `blank` if it has none that can be read."""
    try:
        return read_text(path)
    except TextError as error:
        report(str(error))
        return blank


def _round(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The edges of the box round x, y, x, y…"""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def _number(value: object) -> float:
    return float(str(value).replace(",", "."))


def _size(width: object, height: object) -> tuple[float, float] | None:
    """Tools write 0, or nothing, where they do not know."""
    try:
        size = _number(width), _number(height)
    except ValueError:
        return None
    return size if all(side >= 1 for side in size) else None


def _is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "true")
