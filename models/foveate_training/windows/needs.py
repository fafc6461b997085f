"""How finely a kind of target must be read, worked out from its own pixels."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.observer.windows.finders import MARGIN, Needs
from foveate.tasks.boxes import Corners

SPANS = np.geomspace(4, 128, 21)
KEPT = 0.87
"""A target counts as read once its samples keep this share of its pixels' variance."""


def span_needed(scene: Picture, box: Corners) -> float:
    """The fewest samples along the box's shorter side that keep most of what is in it."""
    left, top = np.floor(box[:2]).astype(int)
    right, bottom = np.ceil(box[2:]).astype(int)
    target = Image.fromarray(scene[top:bottom, left:right])
    target.thumbnail((512, 512))
    pixels = np.asarray(target, np.float32)
    allowed = (1 - KEPT) * pixels.var((0, 1)).mean()
    for span in SPANS[min(target.size) > SPANS]:
        size = np.rint(np.array(target.size) * span / min(target.size)).astype(int).tolist()
        read = target.resize(size, Image.Resampling.BOX)
        enlarged = read.resize(target.size, Image.Resampling.LANCZOS)
        if np.square(np.asarray(enlarged) - pixels).mean() <= allowed:
            return float(span)
    return min(target.size)


def needs_of(
    spans: Sequence[float], scenes: Sequence[Corners], pixels: int, budget: float
) -> Needs:
    """From each target's own span, each scene's boxes, and the pixels of a usual scene."""
    span, costs = float(np.median(spans)), []
    for boxes in filter(len, scenes):
        sides = boxes[:, 2:] - boxes[:, :2]
        bins = np.maximum(sides.min(1, keepdims=True) // span, 1)
        windows = (1 + 2 * MARGIN) * sides + budget**-0.5
        costs.append((windows / bins).prod(1).sum())
    # A quarter more, for the places that only look like targets.
    needs = Needs(round(span, 1), round(1.25 * np.quantile(costs, 0.75)), bin=1)
    overview = budget * pixels - needs.reserved(round(budget * pixels))
    return Needs(needs.span, needs.reserve, round((pixels / max(overview, 1)) ** 0.5, 1))
