"""Resizing and cropping a scene as a classifier would, before the camera sees it."""

import numpy as np
from PIL import Image

from foveate.arrays import Picture


def frame(
    scene: Picture,
    size: int | tuple[int, int] | None,
    crop: float = 0.875,
    resampling: str = "bilinear",
    squash: bool = False,
) -> Picture:
    """Resize the scene until it just covers `size` ÷ `crop`, and keep the central `size`.

    `size` is a side, or a height and a width. With `squash`, both sides are resized to fit.
    A scene that already has that size is taken as framed, and is left alone, as with no `size`.
    """
    sides = scene.shape[:2]
    shape = size if isinstance(size, tuple) or size is None else (size, size)
    if shape is None or shape == sides:
        return scene
    box = framed_box((sides[0], sides[1]), shape, crop, squash)
    method = Image.Resampling[resampling.upper()]
    return np.asarray(Image.fromarray(scene).resize(shape[::-1], method, box))


def framed_box(
    sides: tuple[int, int], shape: tuple[int, int], crop: float = 0.875, squash: bool = False
) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of the part of a scene that `frame` keeps."""
    covers = [int(length / min(crop, 1)) for length in shape]
    tight = int(covers[1] * sides[0] > covers[0] * sides[1])

    def kept(axis: int) -> tuple[float, float]:
        side, length = sides[axis], shape[axis]
        resized = covers[axis] if squash else covers[tight] * side // sides[tight]
        start = round((resized - length) / 2)
        return start * side / resized, (start + length) * side / resized

    (top, bottom), (left, right) = kept(0), kept(1)
    return left, top, right, bottom
