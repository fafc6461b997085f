"""Teachers: frozen classifiers whose features show what a picture must get right."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import ModelError
from foveate.tasks.torch_models import pretrained
from foveate_training.dataset import Photos
from foveate_training.devices import precision

TEMPERATURE = 2.0


def move_model(model: Any, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Move a timm model to the device. Returns the function from grey levels to its input."""
    model.to(device, dtype := precision(device), memory_format=torch.channels_last)
    config = model.pretrained_cfg
    mean, std = 255 * torch.tensor([config["mean"], config["std"]], device=device).view(2, 3, 1, 1)
    return lambda pictures: ((pictures - mean) / std).to(dtype, memory_format=torch.channels_last)


class Teacher:
    """A timm model that takes N×3×H×W grey levels. `side` is None if it takes any size.

    A transformer is resized to take pictures of side `crop`. One that cannot be is `fixed_size`.
    """

    def __init__(self, name: str, crop: int, device: torch.device) -> None:
        model = None if name.lower().endswith(".onnx") else pretrained(name)
        if model is None or not hasattr(model, "forward_intermediates"):
            raise ModelError(
                f"a teacher must be a timm model that gives its features; {name} is not"
            )
        # Fifths of its depth: for a ResNet, the stages after the stem.
        self._stages = [len(model.feature_info) * n // 5 for n in range(1, 5)]
        config = model.pretrained_cfg
        self.side: int | None = config["input_size"][-1] if config.get("fixed_input_size") else None
        self.fixed_size = bool(self.side) and not hasattr(model, "set_input_size")
        if self.side and not self.fixed_size:
            model.set_input_size(img_size=(crop, crop))
            self.side = crop
        self._model, self._normalised = model, move_model(model.requires_grad_(False), device)

    def features(self, pictures: Tensor) -> list[Tensor]:
        """The feature maps of its four stages."""
        distinct = sorted(set(self._stages))  # a model of three stages gives one of them twice
        maps = self._model.forward_intermediates(
            self._prepared(pictures), indices=distinct, stop_early=True, intermediates_only=True
        )
        return [maps[distinct.index(stage)] for stage in self._stages]

    def scores(self, pictures: Tensor) -> Tensor:
        scores: Tensor = self._model(self._prepared(pictures)).float()
        return scores

    def saliency(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The strength of its last features, and the gradient of its likely classes' scores."""
        pictures = pictures.detach().requires_grad_()
        final, (last,) = self._model.forward_intermediates(self._prepared(pictures), indices=1)
        scores = self._model.forward_head(final).float()
        likely = (scores.detach() / TEMPERATURE).softmax(1)
        evidence = (scores * (likely - likely.mean(1, keepdim=True))).sum()
        strength = last.detach().float().norm(dim=1, keepdim=True)
        return strength, torch.autograd.grad(evidence, pictures)[0]

    def _prepared(self, pictures: Tensor) -> Tensor:
        if self.side and self.side != pictures.shape[-1]:
            pictures = F.interpolate(pictures, self.side, mode="bilinear", antialias=True)
        return self._normalised(pictures)


class TeacherDataset:
    """Photographs, and the teachers that judge crops of them. `crop` is the usual crop's side."""

    def __init__(self, photos: Photos, teachers: Sequence[str], crop: int) -> None:
        self.photos, self.device = photos, photos.device
        self.teachers = [Teacher(name, min(crop, photos.size), self.device) for name in teachers]

    def crops(self, count: int, side: int, transposed: float = 0.0) -> Tensor:
        """Crops save time, but a teacher of a fixed size must see whole photographs."""
        whole = any(teacher.fixed_size for teacher in self.teachers)
        side = self.photos.size if whole else min(side, self.photos.size)
        return self.photos.crops(max(count, len(self.teachers)), side, transposed)

    def split(self, *batches: Tensor) -> Iterator[tuple[Teacher, Sequence[Tensor]]]:
        """Each teacher's part of the batches. Several teachers then cost no more than one."""
        parts = zip(*(each.tensor_split(len(self.teachers)) for each in batches), strict=True)
        return zip(self.teachers, parts, strict=True)
