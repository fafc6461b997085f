"""Detectors and readers from any source, as one type that takes a picture and gives boxes."""

import os
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from foveate.arrays import Colour, Picture
from foveate.errors import ModelError, check_range, needs
from foveate.options import CPU, MAX_SIZE
from foveate.tasks.boxes import SAME_TARGET, Box, merge
from foveate.tasks.class_names import read_class_names
from foveate.tasks.classifiers import CHECKPOINTS, TIMEOUT, is_address
from foveate.tasks.detector_answers import ClassNames, as_boxes

THRESHOLD = 0.3
"""The lowest score of a box that is kept, by default."""
MIN_SIZE = 64

_FREE_SIZE = 800, 1344
"""The height and width for a network that takes any size, as DETR and R-CNN are trained."""
_TAKE_BGR = ("rapidocr", "ultralytics")
"""These libraries take an array as BGR, and a PIL image as it is."""


@dataclass(frozen=True)
class Detector:
    """`predict` takes an H×W×3 uint8 RGB picture, and gives boxes in its pixels or a text.

    `size` is the height and width of the largest picture that `predict` takes, if it has a limit.
    One that `reads` gives the text of a whole picture, and no boxes. One that `gives_candidates`
    has many boxes for each target, as a YOLO network does before non-maximum suppression.
    `predict_any_size` is for a model that brings its own way of resizing a whole picture.
    """

    predict: Callable[[Picture], Any]
    name: str = "detector"
    size: tuple[int, int] | None = None
    classes: ClassNames = field(default_factory=dict)
    reads: bool = False
    gives_candidates: bool = False
    predict_any_size: Callable[[Picture], Any] | None = None

    def find(
        self, picture: Picture, threshold: float = THRESHOLD, overlap: float = SAME_TARGET
    ) -> tuple[Box, ...]:
        """The boxes in a picture of any size, the best first. It is resized to fit `size`."""
        height, width, _ = picture.shape
        if self.size and not self.reads:
            scale = min(self.size[0] / height, self.size[1] / width)
            fitted = max(round(width * scale), 1), max(round(height * scale), 1)
            picture = np.array(Image.fromarray(picture).resize(fitted, Image.Resampling.BILINEAR))
        across, down = width / picture.shape[1], height / picture.shape[0]
        boxes = (box.scaled(across, down) for box in self.boxes(picture))
        inside = (box.clipped(Box(0, 0, width, height)) for box in boxes)
        return merge([box for box in inside if counts(box, threshold)], overlap)

    def boxes(self, picture: Picture) -> tuple[Box, ...]:
        """All that `predict` answers for this picture as it is, checked."""
        frame = Box(0, 0, picture.shape[1], picture.shape[0])
        return as_boxes(self.predict(picture), frame, self.classes, self.name)


def counts(box: Box, threshold: float) -> bool:
    """Whether the box is sure enough, has an area, and is not a reader's empty text."""
    return box.score >= threshold and box.area > 0 and box.text != ""


type DetectorSource = Detector | str | os.PathLike[str] | Callable[[Picture], Any]


def load_detector(
    source: DetectorSource,
    *,
    size: int | None = None,
    mean: Colour | None = None,
    std: Colour | None = None,
    classes: str | os.PathLike[str] | None = None,
    provider: str = CPU,
    timeout: float = TIMEOUT,
) -> Detector:
    """A detector or reader: a callable, `module:name`, an ONNX file, a hub name or an address.

    `size` is the longest side of the pictures that it is given, unless its input has a fixed size.
    `classes` is a file of its classes' names. `mean` and `std` normalise the input of an ONNX file
    or a remote model, and default to its family's. An address is that of a model on an Open
    Inference Protocol server, which gets `timeout` seconds for each answer.
    """
    if size is not None:
        check_range("a detector's size", size, MIN_SIZE, MAX_SIZE, "pixels")
    square = (size, size) if size else None
    names = dict(enumerate(each[0] for each in read_class_names(Path(classes)))) if classes else {}
    if not isinstance(source, str | os.PathLike):
        loaded = _from_object(source)
    elif is_address(name := os.fspath(source)) or name.lower().endswith(".onnx"):
        return _from_network(name, square, mean, std, names, provider, timeout)
    elif Path(name).suffix.lower() in CHECKPOINTS:
        raise ModelError(
            f"{name} is a training framework's file; export it to ONNX, or in Python pass "
            "the loaded model as the detector"
        )
    elif re.fullmatch(r"[\w.]+:[\w.]+", name):
        loaded = _from_object(_imported(name))
    else:
        loaded = _from_transformers(name)
    loaded = replace(loaded, size=square, predict_any_size=None) if square else loaded
    return replace(loaded, classes=names or loaded.classes)


def _from_network(
    source: str,
    size: tuple[int, int] | None,
    mean: Colour | None,
    std: Colour | None,
    names: ClassNames,
    provider: str,
    timeout: float,
) -> Detector:
    from foveate.tasks.detector_networks import from_address, from_onnx

    is_remote = is_address(source)
    network = from_address(source, timeout) if is_remote else from_onnx(Path(source), provider)
    usual_mean, usual_std = network.usual_statistics
    names = names or network.classes
    predict = partial(
        network.answer, mean=mean or usual_mean, std=std or usual_std, classes=len(names)
    )
    free = size or network.trained_size or _FREE_SIZE
    height, width = (fixed or own for fixed, own in zip(network.sides, free, strict=True))
    reads, is_raw = bool(network.characters), len(network.outputs) == 1
    return Detector(predict, network.name, (height, width), names, reads, is_raw and not reads)


def _imported(name: str) -> Any:
    """The object at `module:name`, or an instance of it if it is a class."""
    try:
        found = pkgutil.resolve_name(name)
        return found() if isinstance(found, type) else found
    except Exception as error:  # it is the user's code
        raise ModelError(f"cannot load the detector {name!r} as module:name: {error!r}") from error


def _from_object(source: Any) -> Detector:
    if isinstance(source, Detector):
        return source
    if not callable(source):
        raise ModelError(
            f"expected the detector to be a callable, a file or a name, got {type(source).__name__}"
        )
    name = getattr(source, "__name__", type(source).__name__)
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if libraries.intersection(_TAKE_BGR):
        return Detector(partial(_with_image, source), name)
    if "transformers" in libraries:
        return _from_transformers(source)
    if "torch" in libraries:
        from foveate.tasks.torch_detectors import run_module

        return Detector(partial(run_module, source), name)
    return Detector(source, name)


def _with_image(detector: Callable[[Image.Image], Any], picture: Picture) -> Any:
    return detector(Image.fromarray(picture))


def _from_transformers(source: Any) -> Detector:
    with needs("train", "A Hugging Face detector"):
        import transformers  # noqa: F401

        from foveate.tasks.torch_detectors import TransformersModel
    model = TransformersModel(source)
    resizing = partial(model, resize=True)
    return Detector(
        model, model.name, model.size, model.classes, model.reads, predict_any_size=resizing
    )
