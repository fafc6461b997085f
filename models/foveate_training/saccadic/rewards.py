"""The evaluation module: what a picture earns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from foveate.errors import ModelError
from foveate.tasks.classifiers import IMAGENET_MEAN, IMAGENET_STD, is_address, load_classifier
from foveate.tasks.torch_models import pretrained
from foveate_training.hardware import DEVICE, ON_GPU, PRECISION, fast, place
from foveate_training.saccadic.fidelity import mse, ssim
from foveate_training.saccadic.signs import SignNet
from foveate_training.saccadic.stored import load

type Reward = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From N pictures and their scenes, in grey levels, and their labels, N rewards."""

UNLABELLED: dict[str, Reward] = {
    "ssim": lambda pictures, scenes, _: ssim(pictures, scenes),
    "mse": lambda pictures, scenes, _: -mse(pictures, scenes),
}


@dataclass(frozen=True)
class Verdict:
    """A classifier's top probability, negated where its label is wrong."""

    chances: Callable[[Tensor], Tensor]
    classes: Sequence[Sequence[str]] = ()

    def __call__(self, pictures: Tensor, scenes: Tensor, labels: Tensor) -> Tensor:
        confidence, answers = self.chances(pictures).max(1)
        return torch.where(answers == labels, confidence, -confidence)


def find_reward(name: str) -> Reward:
    """`ssim`, `mse`, a sign classifier's weights, a timm name, an ONNX file or an address."""
    if name in UNLABELLED:
        return UNLABELLED[name]
    if name.endswith(".safetensors"):
        return _from_signs(place(load(Path(name), SignNet).network).eval())
    return _from_outside(name) if name.endswith(".onnx") or is_address(name) else _from_timm(name)


def _from_signs(network: SignNet) -> Verdict:
    def chances(pictures: Tensor) -> Tensor:
        with fast():
            logits: Tensor = network(pictures)
        return logits.float().softmax(1)

    return Verdict(chances)


def _from_timm(name: str) -> Verdict:
    model = pretrained(name).to(DEVICE, PRECISION)
    mean, std = (
        255 * torch.tensor(model.pretrained_cfg.get(key, usual), device=DEVICE).view(3, 1, 1)
        for key, usual in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD))
    )

    def chances(pictures: Tensor) -> Tensor:
        normalised = ((pictures - mean) / std).to(PRECISION, memory_format=torch.channels_last)
        logits: Tensor = model(normalised)
        return logits.float().softmax(1)

    return Verdict(chances, load_classifier(model).classes)


def _from_outside(name: str) -> Verdict:
    if ON_GPU:
        raise ModelError(f"{name} cannot run inside a CUDA graph; set CUDA_VISIBLE_DEVICES=''")
    classifier = load_classifier(name)

    def chances(pictures: Tensor) -> Tensor:
        frames = pictures.round().byte().permute(0, 2, 3, 1).contiguous().numpy()
        found = [classifier.chances(frame) for frame in frames]
        table = torch.zeros(len(found), max(int(classes[-1]) for classes, _ in found) + 1)
        for row, (classes, weights) in zip(table, found, strict=True):
            row[torch.from_numpy(classes)] = torch.from_numpy(weights).float()
        return table

    return Verdict(chances, classifier.classes)
