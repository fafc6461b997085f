"""Decoding the output tensors of a detector or a reader, by their names and shapes.

| outputs | family |
| --- | --- |
| `logits` and `pred_boxes` | DETR |
| `boxes`, `scores` and perhaps `labels` | torchvision's, and most servers' |
| `detection_boxes`, `detection_scores`, `detection_classes` | TensorFlow's |
| one of N×6 | an end-to-end YOLO |
| one of (4 + classes)×N, or N×(5 + classes) | YOLOv8 and later, or YOLOv5 |
| one of steps × characters | a CTC reader, as PaddleOCR's |
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.tasks.boxes import Corners
from foveate.tasks.detector_answers import BOXES, LABELS, SCORES, TEXTS

type Outputs = Mapping[str, NDArray[Any]]

BACKGROUND = 0
"""Black. DETR takes grey for its own padding, and then misplaces every box in the picture."""
LOWEST_SCORE = 0.01
"""Networks score thousands of candidates. Those below this are not worth decoding."""
_MOST_CANDIDATES = 1000
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_DETR_LOGITS = ("logits", "pred_logits")


def is_detr(outputs: Sequence[str]) -> bool:
    return "pred_boxes" in outputs and any(name in outputs for name in _DETR_LOGITS)


def decode(outputs: Outputs, height: int, width: int, classes: int) -> dict[str, Any]:
    """Columns of boxes in the pixels of one input. `classes` is 0 if their number is not known."""
    outputs = {name.lower(): values for name, values in outputs.items()}
    sides = np.array([width, height, width, height])
    if is_detr(list(outputs)):
        logits = next(outputs[name] for name in _DETR_LOGITS if name in outputs)
        return _best(_centred(outputs["pred_boxes"][0] * sides), _chances(logits[0], classes))
    if "detection_boxes" in outputs:  # fractions, with y first
        boxes = outputs["detection_boxes"].reshape(-1, 4)[:, [1, 0, 3, 2]] * sides
        scores, labels = outputs["detection_scores"], outputs.get("detection_classes")
        return {"boxes": boxes, "scores": scores, "labels": labels}
    if outputs.keys() & {*BOXES, *TEXTS}:
        known = (*BOXES, *SCORES, *LABELS, *TEXTS)
        return {name: values for name, values in outputs.items() if name in known}
    (first, *others) = outputs.values()
    if others or not (first.ndim == 2 or first.shape[:-2] == (1,)):
        raise ValueError("expected DETR's outputs, YOLO's, or 'boxes', 'scores' and 'labels'")
    return _yolo(first.reshape(first.shape[-2:]).astype(np.float32), height, width, classes)


def spell(outputs: Outputs, characters: Sequence[str]) -> dict[str, Any]:
    """Greedy CTC decoding. Output 0 is the blank, and one past the last character is a space."""
    chances = next(iter(outputs.values()))[0]
    alphabet = ["", *characters, " "]
    if chances.ndim != 2 or chances.shape[1] not in (len(alphabet), len(alphabet) - 1):
        raise ValueError(f"expected a score for each of its {len(characters)} characters")
    best = chances.argmax(axis=1)
    kept = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
    score = chances[kept, best[kept]].mean() if len(kept) else 0.0
    return {"text": "".join(alphabet[n] for n in best[kept]), "score": score}


def _chances(logits: NDArray[Any], classes: int) -> NDArray[np.float64]:
    """DETR has a softmax, whose last class is "no object". Its successors have sigmoids."""
    logits = logits.astype(np.float64)
    count = logits.shape[1]
    # Most queries find nothing: a softmax says so with its last logit, and a sigmoid with none.
    has_background = count > classes if classes else count > 1 and (logits[:, -1] > 0).mean() >= 0.5
    if not has_background:
        return np.asarray((1 + np.tanh(logits / 2)) / 2)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights[:, :-1] / weights.sum(axis=1, keepdims=True))


def _yolo(table: NDArray[np.float32], height: int, width: int, classes: int) -> dict[str, Any]:
    rows, columns = table.shape
    cells = {sum((height // n) * (width // n) for n in strides) for strides in _STRIDES}
    has_anchors = rows / 3 in cells
    if columns == 6 and not has_anchors and rows not in cells and not (table[:, 5] % 1).any():
        return {"boxes": table[table[:, 4] >= LOWEST_SCORE]}
    if classes:
        by_column, by_row = rows == 4 + classes, columns == 4 + classes
        # With one box for each cell it is YOLOX, whose boxes may or may not be decoded yet.
        has_objectness = columns == 5 + classes and rows not in cells
    else:
        by_column, by_row = columns in cells or 4 < rows < columns, False
        has_objectness = has_anchors or (rows > columns > 5 and rows not in cells)
    if by_column and not has_anchors:
        boxes, chances = table[:4].T, table[4:].T
    elif by_row:
        boxes, chances = table[:, :4], table[:, 4:]
    elif has_objectness:
        boxes, chances = table[:, :4], table[:, 5:] * table[:, 4:5]
    else:
        raise ValueError(f"that fits no one YOLO with {classes or 'an unknown number of'} classes")
    if not 0 <= chances.min() <= chances.max() <= 1:
        raise ValueError("expected scores of 0 to 1 after each box, as a YOLO detector gives")
    return _best(_centred(boxes), chances)


def _centred(boxes: NDArray[Any]) -> Corners:
    """From rows of a centre and a size."""
    return np.concatenate(
        [boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], axis=1
    )


def _best(boxes: Corners, chances: NDArray[Any]) -> dict[str, Any]:
    """The likely candidates, each with its likeliest class."""
    scores = chances.max(axis=1)
    kept = np.argsort(-scores, kind="stable")[:_MOST_CANDIDATES]
    kept = kept[scores[kept] >= LOWEST_SCORE]
    return {"boxes": boxes[kept], "scores": scores[kept], "labels": chances[kept].argmax(axis=1)}
