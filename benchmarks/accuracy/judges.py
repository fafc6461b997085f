"""The models that judge pictures, as tasks. None of them is a teacher of ours."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from foveate.arrays import Picture
from foveate.evaluation import Answer, load_classifier, load_detector
from foveate.evaluation.detection import BoxTask, Rows
from foveate.tasks.boxes import SAME_TARGET, corners, overlaps
from foveate_training.devices import best_device, precision

RESNET, DEIT = "resnet50.tv_in1k", "deit_tiny_patch16_224.fb_in1k"
VIT, DETR = "google/vit-base-patch16-224", "facebook/detr-resnet-50"
HALF = precision(best_device()) == torch.bfloat16
DETR_SIDE, CONFIDENT = 448, 0.7


class Classifiers:
    """Several classifiers as one task, so that they share each picture. A score has a hit each."""

    def __init__(self, names: Sequence[str]) -> None:
        self.name = ", ".join(names)
        self._judges = [load_classifier(name, half=HALF) for name in names]

    def frame(self, scene: Picture) -> Picture:
        return self._judges[0].frame(scene)

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        by_picture = zip(*(judge.answers(pictures) for judge in self._judges), strict=True)
        return [Answer([answer.value for answer in answers]) for answers in by_picture]

    def score(self, answer: Answer, truth: int | list[int]) -> list[bool]:
        return np.equal(answer.value, truth).tolist()


class SameBoxes(BoxTask):
    """DETR's confident boxes, against those that it gives for the original."""

    measure = "F1"

    def __init__(self) -> None:
        super().__init__(load_detector(DETR, size=DETR_SIDE), CONFIDENT)

    def score(self, answer: Answer, truth: Rows) -> tuple[int, int, int]:
        """The counts of boxes that pair off by class and overlap, that were found, and are true."""
        found, true = self.confident(answer.value), self.confident(truth)
        free = np.ones(len(true), bool)
        for box, row in zip(found, overlaps(corners(found), corners(true)), strict=True):
            row = row * free * [box.label == each.label for each in true]
            if row.max(initial=0) >= SAME_TARGET:
                free[row.argmax()] = False
        return int((~free).sum()), len(found), len(true)

    def total(self, scores: Sequence[tuple[int, int, int]]) -> float:
        paired, found, true = np.sum(scores, 0)
        return 2 * paired / (found + true) if found + true else math.nan
