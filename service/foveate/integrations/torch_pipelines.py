"""Putting a step where a camera would be: after resize and crop, and before normalisation."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import nn
from torchvision import transforms
from torchvision.transforms import v2

from foveate.errors import OptionError

type Step = Callable[..., Any]

_RESIZES = re.compile("Resize|Crop|ScaleJitter|ShortestSize")


def inserted(step: Step, transform: Step) -> Step:
    """The transform with `step` before its normalisation, or last if it has none."""
    if not type(transform).__module__.startswith(("torch.", "torchvision.", "timm.")):
        raise OptionError(
            f"cannot see the steps of a {type(transform).__name__}; expected a Compose of "
            "torchvision or timm. Place Foveate by hand, or wrap the model"
        )
    steps = list(_steps(transform))
    place = next((n for n, each in enumerate(steps) if _normalises(each)), len(steps))
    if late := next(filter(_resizes, steps[place:]), None):
        name = type(late).__name__
        raise OptionError(
            f"this transform has {name} after its normalisation, or as part of it, so no place in "
            f"it is both after the one and before the other. Move {name} up, or wrap the model"
        )
    compose = transforms.Compose if isinstance(transform, transforms.Compose) else v2.Compose
    composed: Step = compose([*steps[:place], step, *steps[place:]])
    return composed


def _steps(transform: Any) -> Iterator[Step]:
    if isinstance(transform, transforms.Compose | v2.Compose | nn.Sequential):
        for inner in getattr(transform, "transforms", transform):
            yield from _steps(inner)
    elif type(transform).__name__ in ("ImageClassification", "SemanticSegmentation"):
        # What torchvision's weights.transforms() gives does it all in one step.
        if transform.resize_size:
            yield v2.Resize(
                transform.resize_size, transform.interpolation, None, transform.antialias
            )
        if hasattr(transform, "crop_size"):
            yield v2.CenterCrop(transform.crop_size)
        yield from (v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor())
        yield v2.Normalize(transform.mean, transform.std)
    else:
        yield transform


def _normalises(step: Step) -> bool:
    return hasattr(step, "mean") and hasattr(step, "std")


def _resizes(step: Step) -> bool:
    """By its name or its settings, or else by what it does to an image of an odd size."""
    name = type(step).__name__
    if _RESIZES.search(name) or getattr(step, "resize_size", None):
        return True
    if inner := getattr(step, "transforms", None):  # as in RandomApply
        return any(map(_resizes, inner))
    with torch.random.fork_rng(devices=[]), suppress(Exception):  # it may take another input
        shape = step(torch.zeros(3, 97, 131)).shape
        return "Pad" not in name and len(shape) == 3 and not {97, 131} <= set(shape)
    return False
