"""Resizing and cropping a scene as a classifier would, before the camera sees it."""

import numpy as np
from PIL import Image

from foveate.arrays import Picture


def frame(
    scene: Picture,
    size: int | None,
    crop: float = 0.875,
    resampling: str = "bilinear",
    squash: bool = False,
) -> Picture:
    """Resize the short side to `size` ÷ `crop`, and keep the central `size` × `size` pixels.

    With `squash`, both sides are resized to that.
    A scene that already has that size is taken as framed, and is left alone, as with no `size`.
    """
    height, width, _ = scene.shape
    if size is None or height == width == size:
        return scene

    def kept(side: int) -> tuple[float, float]:
        resized = int(size / min(crop, 1)) * side // (side if squash else min(height, width))
        start = round((resized - size) / 2)
        return start * side / resized, (start + size) * side / resized

    (top, bottom), (left, right) = kept(height), kept(width)
    method = Image.Resampling[resampling.upper()]
    return np.asarray(
        Image.fromarray(scene).resize((size, size), method, (left, top, right, bottom))
    )
