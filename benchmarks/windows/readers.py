"""The readers that judge pictures of small targets. Neither gave a gradient to any policy."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image

import foveate
from benchmarks.pages import ROOT
from foveate.arrays import Picture
from foveate.evaluation import load_classifier
from foveate.evaluation.box_labels import LabelledScene
from foveate.tasks.boxes import Box

SIGN_MARGIN = 0.12

type Judge = Callable[[Picture, LabelledScene, foveate.Options], tuple[int, float]]
"""From a scene and a run: the targets that were read rightly, and the share of the pixels read."""


@cache
def _sign_classifier():
    return load_classifier(ROOT / "benchmarks/models/signs-judge.onnx")


@cache
def _ocr():
    from rapidocr import RapidOCR  # the package holds its own models

    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    return RapidOCR(params={"Global.log_level": "error"} | threads)


def _cut(picture: Picture, box: Box) -> Image.Image:
    inside = box.clipped(Box(0, 0, picture.shape[1], picture.shape[0]))
    left, top, right, bottom = map(round, inside.edges)
    return Image.fromarray(picture[top:bottom, left:right])


def reads_sign(picture: Picture, sign: Box) -> bool:
    judge, x, y = _sign_classifier(), SIGN_MARGIN * sign.width, SIGN_MARGIN * sign.height
    crop = _cut(picture, Box(sign.left - x, sign.top - y, sign.right + x, sign.bottom + y))
    (answer,) = judge.answers([np.asarray(crop.resize((judge.size, judge.size)))])
    return answer.value == sign.class_id


def reads_plate(picture: Picture, plate: Box) -> bool:
    """Without the box's top sixth and bottom tenth, which hold the state's name and motto."""
    top, bottom = plate.top + plate.height / 6, plate.bottom - plate.height / 10
    crop = _cut(picture, Box(plate.left, top, plate.right, bottom))
    return _holds("".join(_ocr()(crop, use_det=False, use_cls=False).txts or ()), plate)


def _holds(text: str, plate: Box) -> bool:
    found, true = (
        re.sub(r"[\W_]", "", each.upper()).replace("O", "0") for each in (text, plate.text)
    )
    return true in found


def on_true_boxes(reads: Callable[[Picture, Box], bool]) -> Judge:
    def judge(pixels: Picture, scene: LabelledScene, run: foveate.Options) -> tuple[int, float]:
        result = foveate.reconstruct(pixels, options=run)
        return sum(reads(result.image, box) for box in scene.boxes), result.share

    return judge


def plates_end_to_end(
    pixels: Picture, scene: LabelledScene, run: foveate.Options
) -> tuple[int, float]:
    """RapidOCR finds the text for itself, through `foveate.detect`."""
    ocr = _ocr()
    found = foveate.detect(
        pixels, lambda sheet: ocr(Image.fromarray(sheet), use_det=True, use_cls=False), options=run
    )
    return sum(any(_holds(text, box) for text in found.texts) for box in scene.boxes), found.share
