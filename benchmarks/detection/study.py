"""`detect` end to end on street scenes, against tiling the whole frame as SAHI does.

A sign counts if its box overlaps the true one by more than half and its class is right. The
detector is `signs-finder.onnx` on tiles of 640 pixels, with `signs-judge.onnx` on each box.
Each row's threshold is the best on training scenes that the finder did not learn from.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.detection.sign_finder import FINDER, split
from benchmarks.pages import result, save
from benchmarks.timing import machine
from foveate import Box, Options, load_detector
from foveate.arrays import Picture
from foveate.cli.console import progress
from foveate.evaluation import load_classifier
from foveate.evaluation.box_labels import LabelledScene, read_box_labels
from foveate.evaluation.statistics import Draws, estimate, ratio, resampled
from foveate.images import read_scene
from foveate.ledger import Totals
from foveate.tasks.boxes import SAME_TARGET, corners, overlaps
from foveate.tasks.detecting import Reading, find_on_sheets
from foveate.tasks.detectors import Detector

TILE = 640
MARGIN = 0.12
"""Round each box that is classified, as a share of its size."""
CANDIDATE = 0.3
"""The finder's lowest score for a box that is classified."""
THRESHOLDS = np.arange(0.1, 0.95, 0.05).round(2).tolist()
BUDGET = 0.02
PRESETS = ("windows-signs", "windows", "binned", "uniform")
TILED = "whole frame, in tiles"
ROWS = {TILED: Options(preset="uniform", budget=1)} | {
    preset: Options(preset=preset, budget=BUDGET) for preset in PRESETS
}


def sign_detector() -> Detector:
    finder = load_detector(FINDER, size=TILE)
    judge = load_classifier(FINDER.with_name("signs-judge.onnx"))

    def classify(picture: Picture, box: Box) -> Box:
        x, y = MARGIN * box.width, MARGIN * box.height
        image = Image.fromarray(picture)
        around = Box(box.left - x, box.top - y, box.right + x, box.bottom + y)
        crop = image.resize((judge.size,) * 2, box=around.clipped(Box(0, 0, *image.size)).edges)
        (answer,) = judge.answers([np.asarray(crop)])
        return replace(box, label=str(answer.value), score=box.score * answer.confidence)

    def predict(picture: Picture) -> list[Box]:
        unscaled = replace(finder, size=None)
        return [classify(picture, box) for box in unscaled.find(picture, CANDIDATE)]

    return Detector(predict, size=(TILE, TILE))


def counts(found: Sequence[Box], true: Sequence[Box], threshold: float) -> tuple[int, int]:
    """Twice the signs that were found, and the boxes on both sides: F1 is their ratio."""
    found = [box for box in found if box.score >= threshold]
    same = overlaps(corners(true), corners(found)) > SAME_TARGET
    hits = sum(
        any(is_same and box.label == sign.label for box, is_same in zip(found, row, strict=True))
        for sign, row in zip(true, same, strict=True)
    )
    return 2 * hits, len(found) + len(true)


def f1(found: Sequence[Sequence[Box]], scenes: Sequence[LabelledScene], threshold: float) -> Draws:
    table = [
        counts(boxes, scene.boxes, threshold) for boxes, scene in zip(found, scenes, strict=True)
    ]
    return ratio(*resampled(np.transpose(table)))


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    """With this process's time on the processor, in milliseconds."""
    start = time.process_time()
    return work(), 1000 * (time.process_time() - start)


def trial(detector: Detector, scene: Picture, options: Options, threshold: float) -> dict[str, Any]:
    """The boxes in one scene, and what they cost."""
    shown: list[int] = []

    def predict(picture: Picture) -> object:
        shown.append(picture[..., 0].size)
        return detector.predict(picture)

    reading, reading_time = timed(partial(Reading.of, scene, options))
    # A picture of the whole scene is larger than a tile, and so is tiled.
    counted = replace(detector, predict=predict)
    boxes, detecting_time = timed(partial(find_on_sheets, counted, reading.views, threshold))
    return {
        "boxes": boxes,
        "share": Totals.of(reading.glimpses).share,
        "calls": len(shown),
        "pixels_shown": sum(shown),
        "reading_ms": reading_time,
        "detecting_ms": detecting_time,
    }


def run(
    detector: Detector, scenes: Sequence[LabelledScene], thresholds: Mapping[str, float]
) -> dict[str, dict[str, list]]:
    """Each row's figures on each scene. The rows take turns, so a busy machine slows all alike."""
    rows: dict[str, dict[str, list]] = {name: defaultdict(list) for name in thresholds}
    for scene in progress(scenes, "Detecting"):
        pixels = read_scene(scene.path)
        for name, threshold in thresholds.items():
            for key, value in trial(detector, pixels, ROWS[name], threshold).items():
                rows[name][key].append(value)
    return rows


def main(train: Path, measure: Path, preset: list[str] | None = None) -> None:
    """Measure F1 and the detector's time on folders of street scenes: all rows, or some presets."""
    detector, held_back = sign_detector(), split(train)[1]
    lowest = dict.fromkeys([TILED, *(preset or PRESETS)], THRESHOLDS[0])
    thresholds = {
        name: max(THRESHOLDS, key=lambda each: f1(row["boxes"], held_back, each)[0])
        for name, row in run(detector, held_back, lowest).items()
    }
    scenes = read_box_labels(measure, print)
    rows = run(detector, scenes, thresholds)
    scores = {name: f1(row.pop("boxes"), scenes, thresholds[name]) for name, row in rows.items()}
    figures = {
        name: {key: float(np.mean(values)) for key, values in row.items()}
        | {"threshold": thresholds[name], "f1": asdict(estimate(scores[name]))}
        | {"f1_kept": asdict(estimate(ratio(scores[name], scores[TILED])))}
        | {"times_faster": sum(rows[TILED]["detecting_ms"]) / sum(row["detecting_ms"])}
        for name, row in rows.items()
    }
    figures = result("detection")["rows"] | figures if preset else figures
    signs = sum(len(scene.boxes) for scene in scenes)
    save(
        "detection", {"machine": machine(), "scenes": len(scenes), "signs": signs, "rows": figures}
    )
