"""The actor's rewards: SSIM, negative MSE, or a classifier's signed confidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import ModelError
from foveate.tasks.classifiers import Classifier, is_address, load_classifier
from foveate.tasks.torch_models import pretrained
from foveate_training.devices import autocast, place
from foveate_training.saccadic.traffic_signs import SignNet
from foveate_training.teachers import move_model
from foveate_training.weights import load_weights

WINDOW = 7
C1, C2 = 0.01**2, 0.03**2

type Reward = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From N pictures and their scenes, in grey levels, and their labels, N rewards."""


def ssim(pictures: Tensor, scenes: Tensor) -> Tensor:
    """Each picture's SSIM, as evaluation measures it, with gradients."""
    x, y = (pictures / 255).contiguous(), (scenes / 255).contiguous()
    sums = torch.cat((x, y, x * y, x * x + y * y), 1)
    means = F.avg_pool2d(F.avg_pool2d(sums, (WINDOW, 1), 1), (1, WINDOW), 1)
    mean_x, mean_y, mean_product, mean_squares = means.chunk(4, 1)
    product, squares = mean_x * mean_y, mean_x.square() + mean_y.square()
    unbiased = WINDOW**2 / (WINDOW**2 - 1)
    covariance, variances = unbiased * (mean_product - product), unbiased * (mean_squares - squares)
    similarity = (2 * product + C1) * (2 * covariance + C2) / ((squares + C1) * (variances + C2))
    return similarity.mean((1, 2, 3))


@dataclass(frozen=True)
class ClassifierReward:
    """A classifier's top probability, negated where its label is wrong."""

    probabilities: Callable[[Tensor], Tensor]
    classes: Sequence[Sequence[str]] = ()

    def __call__(self, pictures: Tensor, scenes: Tensor, labels: Tensor) -> Tensor:
        confidence, answers = self.probabilities(pictures).max(1)
        return torch.where(answers == labels, confidence, -confidence)


def find_reward(name: str, device: torch.device) -> Reward:
    """`ssim`, `mse`, a sign classifier's weights, an ONNX file, an address or a timm name."""
    if name == "ssim":
        return lambda pictures, scenes, _: ssim(pictures, scenes)
    if name == "mse":
        return lambda pictures, scenes, _: -(pictures - scenes).square().mean((1, 2, 3)) / 255**2
    if name.endswith(".safetensors"):
        network = autocast(device)(place(load_weights(Path(name), SignNet), device).eval().forward)
        return ClassifierReward(lambda pictures: network(pictures).float().softmax(1))
    if name.endswith(".onnx") or is_address(name):
        if device.type == "cuda":
            raise ModelError(f"{name} cannot run inside a CUDA graph; set CUDA_VISIBLE_DEVICES=''")
        classifier = load_classifier(name)
        return ClassifierReward(partial(_probabilities, classifier), classifier.classes)
    normalised = move_model(model := pretrained(name), device)
    return ClassifierReward(
        lambda pictures: model(normalised(pictures)).float().softmax(1),
        load_classifier(model).classes,
    )


def _probabilities(classifier: Classifier, pictures: Tensor) -> Tensor:
    """The answers of a classifier that runs outside torch, as an N×classes table."""
    frames = pictures.round().byte().permute(0, 2, 3, 1).contiguous().numpy()
    found = [classifier.chances(frame) for frame in frames]
    table = torch.zeros(len(found), max(int(classes[-1]) for classes, _ in found) + 1)
    for row, (classes, weights) in zip(table, found, strict=True):
        row[torch.from_numpy(classes)] = torch.from_numpy(weights).float()
    return table
