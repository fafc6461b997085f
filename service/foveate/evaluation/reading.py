"""Reading texts or codes, as a task: its score is the share of the true texts that are read."""

import math
import re
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from foveate.arrays import Picture
from foveate.errors import LabelError
from foveate.evaluation.box_labels import has_box_labels, read_box_labels
from foveate.evaluation.detection import BoxTask, Rows, Truth
from foveate.evaluation.labels import TABLES, find_labels, plain
from foveate.tasks.boxes import Box
from foveate.tasks.protocol import Answer, Labels, Skip


class ReaderTask(BoxTask):
    """Only letters and digits count, in any case, and not where they were found.

    A true text is read if it equals some neighbouring words of one answer: `ab-123` is in
    `GB AB 123`, but not in `AB 1234`. Further texts cost nothing, since labels often omit some.

    A reader that finds no text for itself, such as TrOCR, is shown each true box, if there are any.
    """

    measure = "read rate"

    def labels(self, folder: Path, skip: Skip) -> Labels | None:
        if any(path.name.lower() in TABLES for path in folder.iterdir()):
            texts = find_labels(folder).items()
            return {path: Truth([Box(0, 0, 0, 0, text=text)]) for path, text in texts}
        if not has_box_labels(folder):
            return None
        scenes = read_box_labels(folder, skip)
        if not any(box.text for scene in scenes for box in scene.boxes):
            raise LabelError(
                f"no box in the labels of {folder} has a `text`. Pass --unlabelled to compare "
                "with what is read on the originals"
            )
        return {scene.path: Truth(scene.boxes) for scene in scenes}

    def answers_given(
        self, pictures: Sequence[Picture], labels: Sequence[Truth | None]
    ) -> list[Answer]:
        if not self.detector.reads:
            return self.answers(pictures)
        return list(map(self._read_true_boxes, pictures, labels, strict=True))

    def score(self, answer: Answer, truth: Truth | Rows) -> tuple[int, int]:
        """The counts of true texts that were read, and of all."""
        unused = [_words(Box(*row).text) for row in answer.value]
        true = [text for box in self.truth(truth).boxes if (text := "".join(_words(box.text)))]
        longest_first = sorted(true, key=len, reverse=True)
        return sum(_take(text, unused) for text in longest_first), len(true)

    def total(self, scores: Sequence[tuple[int, int]]) -> float:
        true = sum(count for _, count in scores)
        return sum(read for read, _ in scores) / true if true else math.nan

    def describe(self, value: Rows) -> str:
        return ", ".join(f"“{box.text}”" for box in self.confident(value) if box.text) or "nothing"

    def record(self) -> dict[str, Any]:
        return super().record() | {"finds_text": not self.detector.reads}

    def _read_true_boxes(self, picture: Picture, label: Truth | None) -> Answer:
        frame, found = Box(0, 0, picture.shape[1], picture.shape[0]), list[Box]()
        places = [box.clipped(frame) for box in (label.boxes if label else ()) if box.text]
        for place in [box for box in places if box.area] or [frame]:
            left, top = math.floor(place.left), math.floor(place.top)
            crop = picture[top : math.ceil(place.bottom), left : math.ceil(place.right)]
            found += (box.moved(left, top) for box in self.find(crop))
        return Answer([astuple(box) for box in found])


def _words(text: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", plain(text or ""))


def _take(text: str, lines: list[list[str]]) -> bool:
    """Remove the first run of words that spells the text, so that it counts only once."""
    for words in lines:
        for start in range(len(words)):
            spelt, end = "", start
            while end < len(words) and len(spelt) < len(text):
                spelt, end = spelt + words[end], end + 1
            if spelt == text:
                words[start:end] = ["|"]  # the words on either side are no neighbours
                return True
    return False
