"""The models that judge pictures. None of them is ever a teacher."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torchvision.ops import box_iou
from transformers import AutoModelForImageClassification, AutoModelForObjectDetection

from foveate.evaluation import Classifier, load_classifier
from foveate.tasks.classifiers import IMAGENET_MEAN, IMAGENET_STD, Pictures, normalised

RESNET, DEIT = "resnet50.tv_in1k", "deit_tiny_patch16_224.fb_in1k"
VIT, DETR = "google/vit-base-patch16-224", "facebook/detr-resnet-50"
DETR_SIDE, CONFIDENT, OVERLAP = 448, 0.7, 0.5

Boxes = tuple[torch.Tensor, torch.Tensor]
"""The classes of confident detections, the surest first, and their corners."""


def _through(model: torch.nn.Module, mean: tuple, std: tuple) -> Callable[[Pictures], object]:
    model = model.eval().to(memory_format=torch.channels_last)

    def run(pictures: Pictures, side: int | None = None) -> object:
        batch = torch.from_numpy(normalised(pictures, mean, std)).permute(0, 3, 1, 2)
        batch = torch.nn.functional.interpolate(batch, side, mode="bilinear") if side else batch
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            return model(pixel_values=batch)

    return run


@cache
def classifier(name: str) -> Classifier:
    if name != VIT:
        return load_classifier(name, half=True)
    run = _through(AutoModelForImageClassification.from_pretrained(VIT), (0.5,) * 3, (0.5,) * 3)
    return Classifier(lambda pictures: run(pictures).logits.float(), VIT)


@cache
def _detr() -> Callable:
    return _through(AutoModelForObjectDetection.from_pretrained(DETR), IMAGENET_MEAN, IMAGENET_STD)


def detect(picture: np.ndarray) -> Boxes:
    found = _detr()(picture[None], DETR_SIDE)
    scores, classes = found.logits[0].float().softmax(1)[:, :-1].max(1)
    order = scores.argsort(descending=True)[: int((scores > CONFIDENT).sum())]
    centres, sizes = found.pred_boxes[0, order].float().split(2, 1)
    return classes[order], torch.cat([centres - sizes / 2, centres + sizes / 2], 1)


def matches(found: Boxes, true: Boxes) -> int:
    """How many boxes pair off, one to one, with a true box of their class."""
    overlaps = box_iou(found[1], true[1]) * (found[0][:, None] == true[0])
    free = torch.ones(len(true[0]), dtype=torch.bool)
    for row in overlaps:
        if free.any() and (row * free).max() >= OVERLAP:
            free[(row * free).argmax()] = False
    return int((~free).sum())
