"""Putting a step where a camera would be: after resize and crop, and before normalisation."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torchvision import transforms
from torchvision.transforms import v2

from foveate.arrays import Colour
from foveate.errors import ImageError, OptionError
from foveate.tasks.preprocessing import IMAGENET

type Step = Callable[..., Any]

_RESIZES = re.compile("Resize|Crop|ScaleJitter|ShortestSize")
_TOLERANCE = 0.02
"""How far past 0..1 a value may lie after normalising in half precision and undoing it."""


def inserted(step: Step, transform: Step) -> Step:
    """The transform with `step` before its normalisation, or last if it has none."""
    if not type(transform).__module__.startswith(("torch.", "torchvision.", "timm.")):
        raise OptionError(
            f"cannot see the steps of a {type(transform).__name__}; expected a Compose of "
            "torchvision or timm. Place Foveate by hand, or wrap the model"
        )
    steps = list(_steps(transform))
    place = next((n for n, each in enumerate(steps) if _normalises(each)), len(steps))
    for name in (type(each).__name__ for each in steps[place:]):
        if _RESIZES.search(name):
            raise OptionError(
                f"this transform has {name} after its normalisation, so no place in it is both "
                f"after the one and before the other. Move {name} up, or wrap the model"
            )
    compose = transforms.Compose if isinstance(transform, transforms.Compose) else v2.Compose
    composed: Step = compose([*steps[:place], step, *steps[place:]])
    return composed


def _steps(transform: Any) -> Iterator[Step]:
    if isinstance(transform, transforms.Compose | v2.Compose | nn.Sequential):
        for inner in getattr(transform, "transforms", transform):
            yield from _steps(inner)
    elif _normalises(transform) and hasattr(transform, "crop_size"):
        # What torchvision's weights.transforms() gives does it all in one step.
        yield v2.Resize(transform.resize_size, transform.interpolation)
        yield from (v2.CenterCrop(transform.crop_size), v2.ToImage())
        yield from (v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor())
        yield v2.Normalize(transform.mean, transform.std)
    else:
        yield transform


def _normalises(step: Step) -> bool:
    return hasattr(step, "mean") and hasattr(step, "std")


class Foveated(nn.Module):
    """Undoes a batch's normalisation, foveates it, and normalises it again for `model`."""

    def __init__(
        self, step: Step, model: nn.Module, mean: Colour | None, std: Colour | None
    ) -> None:
        super().__init__()
        self.step, self.model, self.training = step, model, model.training
        config = getattr(model, "pretrained_cfg", {})
        self.mean = mean or config.get("mean", IMAGENET.mean)
        self.std = std or config.get("std", IMAGENET.std)

    def forward(self, pixel_values: Tensor) -> Any:
        """The input has the name that transformers gives it, so `model(**inputs)` still works."""
        mean, std = (
            torch.tensor(colour, device=pixel_values.device).view(-1, 1, 1)
            for colour in (self.mean, self.std)
        )
        scenes = pixel_values.detach() * std + mean
        if ((scenes - 0.5).abs() > 0.5 + _TOLERANCE).any():
            raise ImageError(
                f"the batch was not normalised with mean {self.mean} and std {self.std}: undoing "
                f"that gives {scenes.min():.3g} to {scenes.max():.3g}. Give wrap() the right ones"
            )
        return self.model(((self.step(scenes.clamp(0, 1)) - mean) / std).to(pixel_values.dtype))
