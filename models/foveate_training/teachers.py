"""Teachers: frozen classifiers whose features show what a picture must get right."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.arrays import Colour
from foveate.errors import FoveateError, ModelError
from foveate.evaluation.settling import settle_folder
from foveate.tasks import torch_models
from foveate.tasks.classifiers import Classifier, is_address, load_classifier
from foveate.tasks.preprocessing import IMAGENET, Normalisation
from foveate_training.activations import Activations
from foveate_training.dataset import Photos
from foveate_training.devices import precision

TEMPERATURE = 2.0
STRIDE = 32
"""The sides of what our networks take are multiples of this."""

type Statistics = tuple[Colour | None, Colour | None]
"""The mean and std that the user gave, for teachers of their own."""


def move_model(model: Any, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Move a timm model to the device. Returns the function from grey levels to its input."""
    model.to(device, dtype := precision(device), memory_format=torch.channels_last)
    config = model.pretrained_cfg
    normalised = _normaliser(Normalisation(config["mean"], config["std"]), device)
    return lambda pictures: normalised(pictures).to(dtype, memory_format=torch.channels_last)


def _normaliser(normalisation: Normalisation, device: torch.device) -> Callable[[Tensor], Tensor]:
    statistics = [normalisation.mean, normalisation.std]
    mean, std = 255 * torch.tensor(statistics, device=device)[..., None, None]
    luma = torch.tensor([0.299, 0.587, 0.114], device=device).view(3, 1, 1)

    def normalised(pictures: Tensor) -> Tensor:
        levels = (pictures * luma).sum(1, keepdim=True) if len(mean) == 1 else pictures
        inputs: Tensor = (levels - mean) / std
        return inputs.flip(1) if normalisation.bgr else inputs

    return normalised


class Teacher(ABC):
    """It takes N×3×H×W grey levels, which hold photographs of side `size` and then padding.

    `shape` is that of its input, or None if it takes any. One of `fixed_size` needs whole
    photographs. `judge` is the same model as a classifier, or its name.
    """

    size: int
    shape: tuple[int, int] | None
    fixed_size: bool
    judge: Classifier | str
    _normalised: Callable[[Tensor], Tensor]

    @abstractmethod
    def features(self, pictures: Tensor) -> list[Tensor]:
        """The feature maps of its four stages."""

    @abstractmethod
    def _run(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Its scores, and its last feature map."""

    def scores(self, pictures: Tensor) -> Tensor:
        return self._run(pictures)[0].float()

    def saliency(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The strength of its last features, and the gradient of its likely classes' scores."""
        pictures = pictures.detach().requires_grad_()
        scores, last = self._run(pictures)
        scores = scores.float() if scores.shape[1] > 1 else F.pad(scores.float(), (1, 0))
        likely = (scores.detach() / TEMPERATURE).softmax(1)
        evidence = (scores * (likely - likely.mean(1, keepdim=True))).sum()
        strength = last.detach().float().norm(dim=1, keepdim=True)
        if (padding := pictures.shape[-1] - self.size) > 0:
            strength = F.interpolate(strength, self.size, mode="bilinear")
            strength = F.pad(strength, (0, padding, 0, padding), "replicate")
        return strength, torch.autograd.grad(evidence, pictures)[0]

    def _prepared(self, pictures: Tensor) -> Tensor:
        pictures = pictures[..., : self.size, : self.size]
        if self.shape and self.shape != pictures.shape[2:]:
            pictures = F.interpolate(pictures, self.shape, mode="bilinear", antialias=True)
        return self._normalised(pictures)


class TimmTeacher(Teacher):
    """A timm model that gives its stages. A transformer is resized to take crops, if it can be."""

    def __init__(self, name: str, model: Any, photos: Photos, crop: int) -> None:
        if not model.num_classes:
            raise ModelError(f"{name} has no head: it gives features. Expected a classifier")
        # Fifths of its depth: for a ResNet, the stages after the stem.
        self._stages = [len(model.feature_info) * n // 5 for n in range(1, 5)]
        config, self.size, self.judge = model.pretrained_cfg, photos.size, name
        self.shape = tuple(config["input_size"][1:]) if config.get("fixed_input_size") else None
        self.fixed_size = bool(self.shape) and not hasattr(model, "set_input_size")
        if self.shape and not self.fixed_size:
            self.shape = (min(crop, self.size),) * 2
            model.set_input_size(img_size=self.shape)
        self._model, self._normalised = model, move_model(model, photos.device)

    def features(self, pictures: Tensor) -> list[Tensor]:
        distinct = sorted(set(self._stages))  # a model of three stages gives one of them twice
        maps = self._model.forward_intermediates(
            self._prepared(pictures), indices=distinct, stop_early=True, intermediates_only=True
        )
        return [maps[distinct.index(stage)] for stage in self._stages]

    def _run(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        final, (last,) = self._model.forward_intermediates(self._prepared(pictures), indices=1)
        return self._model.forward_head(final), last


class AnyTeacher(Teacher):
    """Any torch classifier. A normalisation that is not stated is settled on the photographs."""

    fixed_size = True

    def __init__(self, name: str, model: Any, photos: Photos, statistics: Statistics) -> None:
        self._name, self._model, self.size = name, model.to(photos.device), photos.size
        judge = load_classifier(model, None, *statistics)
        if judge.is_unsure("size"):
            judge = load_classifier(model, photos.size, *statistics)
        judge = replace(judge, name=name)
        if judge.is_unsure("normalisation"):
            judge = _settled(judge, photos)
        judge.scores(np.zeros((2, *judge.shape, 3), np.uint8))  # says so if the size is wrong
        self.judge, self.shape = judge, judge.shape
        self._normalised = _normaliser(judge.normalisation or IMAGENET, photos.device)

    def features(self, pictures: Tensor) -> list[Tensor]:
        _, maps = self._recorded(pictures)
        return [maps[math.ceil(len(maps) * n / 4) - 1].float() for n in range(1, 5)]

    def _run(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        scores, maps = self._recorded(pictures)
        return scores.reshape(len(pictures), -1), maps[-1]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _recorded(self, pictures: Tensor) -> tuple[Tensor, list[Tensor]]:
        like = next(self._model.parameters(), pictures)
        inputs = (
            self._prepared(pictures).to(like.dtype).clone(memory_format=torch.contiguous_format)
        )
        with Activations() as activations:
            output = self._model(inputs)
        return torch_models.scores_of(output, self._name), activations.maps(inputs)


def _settled(judge: Classifier, photos: Photos) -> Classifier:
    with suppress(FoveateError):  # the folder's labels need not be this model's classes
        return settle_folder(judge, photos.folder)[0].classifier
    return settle_folder(judge, photos.folder, unlabelled=True)[0].classifier


def load_teacher(name: str, photos: Photos, crop: int, statistics: Statistics) -> Teacher:
    if is_address(name) or Path(name).suffix.lower() == ".onnx" or Path(name).is_file():
        raise ModelError(
            f"a teacher must be a torch model, for its gradients, and {name} is not. Give a timm "
            "or Hugging Face name, or the module:name of a model or of a function that returns one"
        )
    model = torch_models.load(name).requires_grad_(False)
    has_stages = hasattr(model, "forward_intermediates") and torch_models.channels_of(model) == 3
    if has_stages and not torch_models.is_import(name) and not any(statistics):
        return TimmTeacher(name, model, photos, crop)
    return AnyTeacher(name, model, photos, statistics)


class TeacherDataset:
    """Photographs, and the teachers that judge crops of them. `crop` is the usual crop's side."""

    def __init__(
        self,
        photos: Photos,
        teachers: Sequence[str],
        crop: int,
        statistics: Statistics = (None, None),
    ) -> None:
        self.photos, self.device = photos, photos.device
        self.teachers = [load_teacher(name, photos, crop, statistics) for name in teachers]

    def crops(self, count: int, side: int, transposed: float = 0.0) -> Tensor:
        """Crops save time, but a teacher of a fixed size must see whole photographs."""
        whole = any(teacher.fixed_size for teacher in self.teachers)
        side = self.photos.size if whole else min(side, self.photos.size)
        crops = self.photos.crops(max(count, len(self.teachers)), side, transposed)
        return F.pad(crops, (0, more, 0, more), "replicate") if (more := -side % STRIDE) else crops

    def split(self, *batches: Tensor) -> Iterator[tuple[Teacher, Sequence[Tensor]]]:
        """Each teacher's part of the batches. Several teachers then cost no more than one."""
        parts = zip(*(each.tensor_split(len(self.teachers)) for each in batches), strict=True)
        return zip(self.teachers, parts, strict=True)
