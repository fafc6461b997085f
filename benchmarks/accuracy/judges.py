"""The models that judge pictures, as tasks. None of them is a teacher of ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torchvision.ops import box_iou
from transformers import AutoModelForImageClassification, AutoModelForObjectDetection

from foveate.arrays import Picture
from foveate.evaluation import Classifier, load_classifier
from foveate.tasks.classifiers import IMAGENET_MEAN, IMAGENET_STD, normalised
from foveate.tasks.protocol import Answer
from foveate.tasks.torch_models import predictor
from foveate_training.devices import best_device, precision

RESNET, DEIT = "resnet50.tv_in1k", "deit_tiny_patch16_224.fb_in1k"
VIT, DETR = "google/vit-base-patch16-224", "facebook/detr-resnet-50"
HALF = precision(best_device()) == torch.bfloat16
DETR_SIDE, CONFIDENT, OVERLAP = 448, 0.7, 0.5


class Classifiers:
    """Several classifiers as one task, so that they share each picture. A score has a hit each."""

    def __init__(self, names: Sequence[str]) -> None:
        self.name = ", ".join(names)
        self._judges = [_vit() if n == VIT else load_classifier(n, half=HALF) for n in names]

    def frame(self, scene: Picture) -> Picture:
        return self._judges[0].frame(scene)

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        by_picture = zip(*(judge.answers(pictures) for judge in self._judges), strict=True)
        return [Answer([answer.value for answer in answers]) for answers in by_picture]

    def score(self, answer: Answer, truth: int | list[int]) -> list[bool]:
        return np.equal(answer.value, truth).tolist()


class Detector:
    """DETR. An answer holds the classes of its confident boxes, surest first, and their corners."""

    name = DETR

    def __init__(self) -> None:
        self._model = _load(AutoModelForObjectDetection, DETR)

    def frame(self, scene: Picture) -> Picture:
        return scene

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        return [self._detect(picture) for picture in pictures]

    def score(self, answer: Answer, truth: list[list]) -> tuple[int, int, int]:
        """The counts of boxes that pair off by class and overlap, that were found, and are true."""
        (classes, boxes), (true_classes, true_boxes) = (
            (torch.tensor(each[0]), torch.tensor(each[1]).view(-1, 4))
            for each in (answer.value, truth)
        )
        free = torch.ones(len(true_classes), dtype=torch.bool)
        for row in box_iou(boxes, true_boxes) * (classes[:, None] == true_classes):
            if free.any() and (row * free).max() >= OVERLAP:
                free[(row * free).argmax()] = False
        return int((~free).sum()), len(classes), len(true_classes)

    def _detect(self, picture: Picture) -> Answer:
        batch = torch.from_numpy(normalised(picture[None], IMAGENET_MEAN, IMAGENET_STD))
        large = torch.nn.functional.interpolate(batch.movedim(3, 1), DETR_SIDE, mode="bilinear")
        found = self._model(large.movedim(1, 3).numpy())
        scores, classes = found.logits[0].float().softmax(1)[:, :-1].max(1)
        order = scores.argsort(descending=True)[: int((scores > CONFIDENT).sum())]
        centres, sizes = found.pred_boxes[0, order].float().split(2, 1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)
        return Answer([classes[order].tolist(), corners.tolist()])


def _load(kind: Any, name: str) -> Any:
    return predictor(kind.from_pretrained(name).to(memory_format=torch.channels_last), half=HALF)


def _vit() -> Classifier:
    model, half = _load(AutoModelForImageClassification, VIT), (0.5, 0.5, 0.5)
    return Classifier(lambda pictures: model(normalised(pictures, half, half)).logits.float(), VIT)
