"""Classifiers, unchanged, behind one call: pictures in, scores out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.arrays import Colour, Picture
from foveate.errors import ModelError, OptionError, needs
from foveate.images.framing import frame
from foveate.images.tensors import as_numpy
from foveate.options import CPU
from foveate.tasks import graphs
from foveate.tasks.class_names import read_class_names

type Pictures = NDArray[np.uint8]
"""N×H×W×3 sRGB, 0 to 255."""

IMAGENET_MEAN: Colour = (0.485, 0.456, 0.406)
IMAGENET_STD: Colour = (0.229, 0.224, 0.225)

MIN_CROP = 0.1
TIMEOUT = 10.0
"""The seconds that a remote classifier gets to answer, by default."""

_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".h5", ".keras", ".tflite", ".pb")


@dataclass(frozen=True)
class Classifier:
    """`predict` takes N×size×size×3 uint8 pictures, and gives N×classes scores or N class numbers.

    Scenes are framed by `size`, `crop`, `resampling` and `squash` before the camera sees them.
    `classes` holds the names that each output goes by, the usual one first.
    """

    predict: Callable[[Pictures], ArrayLike]
    name: str = "classifier"
    size: int = 224
    crop: float = 0.875
    resampling: str = "bilinear"
    classes: Sequence[Sequence[str]] = ()
    squash: bool = False

    def frame(self, scene: Picture) -> Picture:
        return frame(scene, self.size, self.crop, self.resampling, self.squash)

    def scores(self, pictures: Pictures) -> NDArray[Any]:
        """What `predict` answers, checked."""
        scores = as_numpy(self.predict(pictures))
        numbers = scores.ndim == 1 and scores.dtype.kind in "iu"
        matrix = scores.ndim == 2 and scores.shape[1] > 1 and scores.dtype.kind in "iuf"
        if not ((numbers or matrix) and len(scores) == len(pictures)):
            raise ModelError(
                f"expected {self.name} to give {len(pictures)}×classes scores or {len(pictures)} "
                f"class numbers, got {scores.dtype} {scores.shape}"
            )
        if np.isnan(scores).any():
            raise ModelError(f"{self.name} gave NaN as a score")
        return scores

    def answers(self, pictures: Pictures) -> NDArray[np.intp]:
        """Each picture's top class."""
        return top_classes(self.scores(pictures))

    def chances(self, picture: Picture) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The classes that it weighs for one picture, in order, and their probabilities."""
        return self.weigh(self.scores(picture[None])[0])

    def weigh(self, scores: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The same, from one picture's scores.

        Scores that are not probabilities already are taken as logits. A bare class is certain.
        """
        if scores.ndim == 0 and scores >= 0:
            return np.array([scores], np.intp), np.ones(1)
        if scores.ndim == 0 or not np.isfinite(scores.max()):
            raise ModelError(f"{self.name} gave {scores.max()} as its answer")
        scores = scores.astype(np.float64)
        if scores.min() < 0 or abs(scores.sum() - 1) > 0.01:
            scores = np.exp(scores - scores.max())
        return np.arange(len(scores)), scores / scores.sum()

    def confidence(self, picture: Picture, label: int) -> float:
        """The probability that it gives this class."""
        classes, chances = self.chances(picture)
        if len(classes) > 1 and label not in classes:
            raise ModelError(f"{self.name} has the outputs 0 to {classes[-1]}, and no {label}")
        return float(chances[classes == label].sum())


type ClassifierSource = Classifier | str | os.PathLike[str] | Callable[[Pictures], ArrayLike]


def load_classifier(
    source: ClassifierSource,
    size: int | None = None,
    mean: Colour | None = None,
    std: Colour | None = None,
    half: bool = False,
    provider: str = CPU,
    timeout: float = TIMEOUT,
    *,
    crop: float | None = None,
    classes: str | os.PathLike[str] | None = None,
) -> Classifier:
    """A classifier from a timm name, an ONNX file, an address, a torch module or any callable.

    `size`, `crop`, `mean` and `std` default to the model's own where it states them, else to
    ImageNet's. `classes` is a file of its outputs' names.
    `half` runs a torch model in bfloat16, and `provider` runs an ONNX file. An address is that of
    a model on an Open Inference Protocol server, which gets `timeout` seconds for each answer.
    """
    if crop is not None and not MIN_CROP <= crop <= 1:
        raise OptionError(f"crop must be {MIN_CROP} to 1 of the short side, got {crop}")
    names = read_class_names(Path(classes)) if classes else ()
    loaded = _load(source, size, mean, std, half, provider, timeout)
    return replace(loaded, crop=crop or loaded.crop, classes=names or loaded.classes)


def _load(
    source: ClassifierSource,
    size: int | None,
    mean: Colour | None,
    std: Colour | None,
    half: bool,
    provider: str,
    timeout: float,
) -> Classifier:
    if isinstance(source, Classifier):
        return source
    statistics = normalisation(source, mean, std)
    if isinstance(source, str) and is_address(source):
        return _from_graph(graphs.from_address(source, timeout), size, *statistics)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _CHECKPOINTS:
        raise ModelError(
            f"{source} is a training framework's file; export it to ONNX, or in Python pass "
            "the loaded model as the classifier"
        )
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and source.lower().endswith(".onnx")
    ):
        return _from_graph(graphs.from_onnx(Path(source), provider), size, *statistics)
    if isinstance(source, str) or hasattr(source, "state_dict"):
        with needs("train", "A timm classifier"):
            from foveate.tasks.torch_models import from_torch
        return from_torch(source, size, mean, std, half)
    return Classifier(source, getattr(source, "__name__", "classifier"), size or Classifier.size)


def top_classes(scores: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(scores if scores.ndim == 1 else scores.argmax(1), np.intp)


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def normalisation(model: object, mean: Colour | None, std: Colour | None) -> tuple[Colour, Colour]:
    """The mean and deviation that were given, or else a timm model's own, or else ImageNet's."""
    config = getattr(model, "pretrained_cfg", {})
    return mean or config.get("mean", IMAGENET_MEAN), std or config.get("std", IMAGENET_STD)


def normalised(pictures: Pictures, mean: Colour, std: Colour) -> NDArray[np.float32]:
    """N×H×W×3, as networks take them."""
    scale = 1 / np.tile(np.array(std, np.float32), pictures.shape[2])
    rows = pictures.reshape(-1, len(scale)) * (scale / 255)
    rows -= np.tile(np.array(mean, np.float32), pictures.shape[2]) * scale
    return np.asarray(rows.reshape(pictures.shape), np.float32)


def _from_graph(graph: graphs.Graph, size: int | None, mean: Colour, std: Colour) -> Classifier:
    def predict(pictures: Pictures) -> NDArray[Any]:
        return graph.scores(
            pictures if graph.dtype == np.uint8 else normalised(pictures, mean, std)
        )

    side = size or graph.shape[2] or Classifier.size
    return Classifier(predict, graph.name, side, classes=graph.classes)
