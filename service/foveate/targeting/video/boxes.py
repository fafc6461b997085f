"""The geometry of boxes."""

import numpy as np
from numpy.typing import NDArray

from foveate.errors import OptionError
from foveate.targeting.kalman import Values

type Boxes = NDArray[np.float64]
"""N×4, or 4 for one: left, top, right and bottom, in the scene's pixels."""


def checked(found: object) -> Boxes:
    """A detector's answer, less any box that has no area."""
    wanted = "a detector must give N×4 finite numbers: left, top, right and bottom"
    try:
        boxes = np.asarray(found, float)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{wanted}; got {found!r:.60}") from error
    if (boxes.size and boxes.shape[1:] != (4,)) or not np.isfinite(boxes).all():
        raise OptionError(f"{wanted}; got {found!r:.60}")
    boxes = boxes.reshape(-1, 4)
    return np.asarray(boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)])


def centre_and_size(box: Boxes) -> Values:
    return np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])


def areas(boxes: Boxes) -> Values:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1))


def intersections(these: Boxes, those: Boxes) -> Values:
    """The area that each of these shares with each of those."""
    starts = np.maximum(these[:, None, :2], those[:, :2])
    return areas(np.concatenate([starts, np.minimum(these[:, None, 2:], those[:, 2:])], -1))


def pushed_into(box: Boxes, bounds: Boxes) -> Boxes:
    """The nearest box that lies within the bounds."""
    size = np.minimum(box[2:] - box[:2], bounds[2:] - bounds[:2])
    corner = ((box[:2] + box[2:] - size) / 2).clip(bounds[:2], bounds[2:] - size)
    return np.concatenate([corner, corner + size])
