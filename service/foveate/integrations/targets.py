"""The labels, masks and boxes that come with an image, and how they follow its resize and crop."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image

from foveate.errors import OptionError
from foveate.images.framing import framed_box
from foveate.images.tensors import is_tensor

_PLACES = re.compile("box|point|polygon|segmentation", re.IGNORECASE)


def declared_kind(thing: object) -> str | None:
    """Its type among torchvision's `tv_tensors`, such as Image, Mask or BoundingBoxes."""
    kinds = (kind for kind in type(thing).__mro__ if ".tv_tensors." in kind.__module__)
    return next((kind.__name__ for kind in kinds), None)


def reframed(target: Any, sides: tuple[int, int], size: int, key: str = "") -> Any:
    """The target of an image of these sides, once that has been framed to `size`."""
    if sides == (size, size):
        return target
    left, top, right, bottom = box = framed_box(sides, (size, size))
    shape = tuple(getattr(target, "shape", ()))
    if isinstance(target, Image.Image) and target.size == sides[::-1]:
        return target.resize((size, size), Image.Resampling.NEAREST, box)
    if declared_kind(target) in ("BoundingBoxes", "KeyPoints"):
        from torchvision.transforms.v2 import functional

        resized = [round(sides[0] * size / (bottom - top)), round(sides[1] * size / (right - left))]
        return functional.center_crop(functional.resize(target, resized), [size, size])
    if sides in (shape[-2:], shape[-3:-1]):
        rows, columns = (
            (start + (np.arange(size) + 0.5) * (end - start) / size).astype(int).tolist()
            for start, end in ((top, bottom), (left, right))
        )
        rest = (slice(None),) * (shape[-2:] != sides)
        mask = target[..., rows, :, *rest][..., columns, *rest]
        return mask.as_subclass(type(target)) if is_tensor(target) else mask
    if isinstance(target, Image.Image) or _PLACES.search(key) or _holds_places(target, key):
        raise OptionError(
            f"with size, the target {key or type(target).__name__} cannot follow the image, whose "
            f"sides are {sides}. Give a mask of those sides, or torchvision's BoundingBoxes or "
            "KeyPoints; or resize and crop both before this step"
        )
    if isinstance(target, Mapping):
        return {name: reframed(each, sides, size, str(name)) for name, each in target.items()}
    if isinstance(target, list | tuple):
        return like(target, [reframed(each, sides, size) for each in target])
    return target


def like(sequence: Any, items: list[Any]) -> Any:
    """The items as a list, tuple or named tuple of the same type."""
    return getattr(sequence, "_make", type(sequence))(items)


def _holds_places(target: Any, key: str) -> bool:
    """Whether it looks like bare boxes or points, whose form cannot be known."""
    shape = tuple(getattr(target, "shape", ()))
    if isinstance(target, list | tuple) and target:
        if isinstance(target[0], list | tuple):
            shape = len(target), len(target[0])
        elif isinstance(target[0], Real):
            shape = (len(target),)
    # Four numbers under a name are as likely the labels or areas of four objects.
    one_box = shape == (4,) and not key and bool(max(target) > 1)
    return one_box or (len(shape) > 1 and shape[-1] > 1)
