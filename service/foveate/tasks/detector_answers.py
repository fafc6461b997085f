"""From what a detector or a reader returns, in the forms that libraries use, to boxes."""

import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from foveate.errors import ModelError
from foveate.images.tensors import as_numpy
from foveate.tasks.boxes import Box, Corners

type ClassNames = Mapping[int, str]

# What each column is called by torchvision, transformers, supervision, Ultralytics and RapidOCR.
BOXES = ("xyxy", "boxes", "bboxes", "box", "bbox")
SCORES = ("scores", "score", "confidence", "confidences", "conf")
LABELS = ("labels", "label", "class_id", "class_ids", "classes", "cls")
TEXTS = ("texts", "text", "txts", "generated_text")

_EDGE_NAMES = (
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
)


def as_boxes(answer: Any, frame: Box, names: ClassNames, detector: str) -> tuple[Box, ...]:
    """The boxes in an answer for a picture whose edges are `frame`. A bare text fills the frame."""
    try:
        return tuple(_boxes(answer, frame, names))
    except (ValueError, TypeError, LookupError) as error:
        raise ModelError(f"cannot use the answer of {detector}: {error}") from error


def _boxes(answer: Any, frame: Box, names: ClassNames) -> list[Box]:
    if answer is None or isinstance(answer, Box):
        return [answer] if answer else []
    if isinstance(answer, str):
        return _table(None, None, None, answer, frame, names)
    if (edges := _named_edges(answer)) or _has(answer, (*BOXES, *TEXTS)):
        names = {**(getattr(answer, "names", None) or {}), **names}
        if _has(inner := _get(answer, BOXES), BOXES):  # Ultralytics' Results
            answer = inner
        boxes, scores, labels, texts = (
            _get(answer, keys) for keys in (BOXES, SCORES, LABELS, TEXTS)
        )
        return _table(edges or boxes, scores, labels, texts, frame, names)
    if hasattr(answer, "__array__"):
        return _table(answer, None, None, None, frame, names)
    if isinstance(answer, Sequence) and not isinstance(answer, bytes):
        return _sequence(answer, frame, names)
    raise TypeError(
        "expected boxes, a mapping with 'boxes', 'scores' and 'labels', or a text, "
        f"got {reprlib.repr(answer)}"
    )


def _sequence(items: Sequence[Any], frame: Box, names: ClassNames) -> list[Box]:
    match items:
        case [str() as text, Real() as score]:
            return _table(None, score, None, text, frame, names)
        case [box, str() as text, Real() as score]:  # EasyOCR's
            return _table(box, score, None, text, frame, names)
        case [Real(), Real(), Real(), Real(), Real() as score, str() as label]:
            return _table(items[:4], score, label, None, frame, names)
        case [first, *_] if isinstance(first, Real) or _is_outline(items):
            return _table(items, None, None, None, frame, names)
        case [first, _, *rest] if isinstance(items, tuple) and len(rest) < 2 and _is_table(first):
            return _table(first, items[1], rest[0] if rest else None, None, frame, names)
        case [str(), str(), *_] if all(isinstance(item, str) for item in items):
            return _table(None, None, None, "\n".join(items), frame, names)
    return [box for item in items for box in _boxes(item, frame, names)]


def _table(
    boxes: Any, scores: Any, labels: Any, texts: Any, frame: Box, names: ClassNames
) -> list[Box]:
    """Each is a column, one value or None. A box's row may end in a score and a class."""
    if boxes is None and texts is None:
        return []
    if boxes is None:
        edges = np.tile(np.array(frame.edges, np.float64), (len(_column(texts)), 1))
    else:
        edges, extra = _edges(_named_edges(boxes) or boxes)
        scores = extra[:, 0] if scores is None and extra.shape[1] > 0 else scores
        labels = extra[:, 1] if labels is None and extra.shape[1] > 1 else labels
    if not len(edges):
        return []
    scores, labels, texts = (
        [None] * len(edges) if column is None else _column(column)
        for column in (scores, labels, texts)
    )
    if not len(edges) == len(scores) == len(labels) == len(texts):
        raise ValueError(f"it has {len(edges)} boxes, but not as many scores, labels or texts")
    found = []
    for box, score, label, text in zip(edges.tolist(), scores, labels, texts, strict=True):
        if not np.isfinite([*box, score := 1.0 if score is None else float(score)]).all():
            raise ValueError("it holds NaN or infinity")
        number = None if label is None or isinstance(label, str) else _class_number(label)
        name = label if number is None else names.get(number, str(number))
        left, top, right, bottom = box
        found.append(Box(left, top, right, bottom, score, name, text and str(text).strip(), number))
    return found


def _class_number(label: Any) -> int:
    if not float(label).is_integer():
        raise ValueError(f"expected a class's name or number, got {label}")
    return int(label)


def _edges(boxes: Any) -> tuple[Corners, Corners]:
    """N×4 edges from rows or from four-cornered outlines, and the columns after them."""
    rows = as_numpy(boxes).astype(np.float64)
    if not rows.size:
        return np.zeros((0, 4)), np.zeros((0, 0))
    if rows.shape[-2:] == (4, 2):
        rows = np.concatenate([rows.min(axis=-2), rows.max(axis=-2)], axis=-1)
    if not rows.ndim or not 4 <= rows.shape[-1] <= 6:
        raise ValueError(
            "expected rows of left, top, right and bottom, and then perhaps a score and a class, "
            f"got the shape {rows.shape}"
        )
    rows = rows.reshape(-1, rows.shape[-1])
    edges = rows[:, :4]
    if edges.max() <= 1 and (edges % 1 > 0).any():
        raise ValueError("its boxes are fractions of the picture; expected pixels")
    if (edges[:, 2:] < edges[:, :2]).any(axis=1).mean() >= 0.5:
        raise ValueError(
            "its boxes end before they start; expected left, top, right and bottom, "
            "not a width and a height"
        )
    return edges, rows[:, 4:]


def _column(values: Any) -> list[Any]:
    if isinstance(values, list | tuple):
        return [each for value in values for each in _column(value)]
    return list(as_numpy(values).ravel().tolist())


def _named_edges(box: Any) -> list[Any] | None:
    if not isinstance(box, Mapping):
        return None
    keys = next((keys for keys in _EDGE_NAMES if set(keys) <= box.keys()), None)
    return [box[key] for key in keys] if keys else None


def _is_outline(items: Sequence[Any]) -> bool:
    return len(items) == 4 and all(
        isinstance(point, Sequence | np.ndarray) and len(point) == 2 and isinstance(point[0], Real)
        for point in items
    )


def _is_table(boxes: Any) -> bool:
    return getattr(boxes, "ndim", 0) > 1 or getattr(boxes, "shape", None) == (0,)


def _has(answer: Any, keys: Sequence[str]) -> bool:
    return any(
        key in answer if isinstance(answer, Mapping) else hasattr(answer, key) for key in keys
    )


def _get(answer: Any, keys: Sequence[str]) -> Any:
    values = (
        answer.get(key) if isinstance(answer, Mapping) else getattr(answer, key, None)
        for key in keys
    )
    return next((value for value in values if value is not None), None)
