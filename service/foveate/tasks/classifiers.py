"""Classifiers from any source, as one type that takes pictures and gives scores."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.arrays import Colour, Picture
from foveate.errors import LabelError, ModelError, OptionError, needs
from foveate.images.framing import frame
from foveate.images.tensors import as_numpy
from foveate.options import CPU
from foveate.stopping import certainty
from foveate.tasks.class_names import read_class_names
from foveate.tasks.image_networks import ImageNetwork, from_address, from_onnx
from foveate.tasks.protocol import Answer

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

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        """Each picture's top class."""
        return [
            Answer(int(own.argmax()), certainty(self._weigh(own)[1].tolist()), len(own))
            if own.ndim
            else Answer(int(own))
            for own in self.scores(np.stack(pictures))
        ]

    def score(self, answer: Answer, truth: int) -> bool:
        """Whether the top class is the true one."""
        if answer.outputs and truth >= answer.outputs:
            raise LabelError(
                f"the labels name class {truth}, but {self.name} has only the outputs "
                f"0 to {answer.outputs - 1}"
            )
        return bool(answer.value == truth)

    def chances(self, picture: Picture) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The class numbers, in order, and each one's probability for this picture."""
        return self._weigh(self.scores(picture[None])[0])

    def _weigh(self, scores: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Scores that are not probabilities are taken as logits. A bare class number is certain."""
        if scores.ndim == 0 and scores >= 0:
            return np.array([scores], np.intp), np.ones(1)
        if scores.ndim == 0 or not np.isfinite(scores.max()):
            raise ModelError(f"{self.name} gave {scores.max()} as its top score")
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
    if isinstance(source, Classifier):
        loaded = source
    elif isinstance(source, str) and is_address(source):
        loaded = _from_network(from_address(source, timeout), size, mean, std)
    elif isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _CHECKPOINTS:
        raise ModelError(
            f"{source} is a training framework's file; export it to ONNX, or in Python pass "
            "the loaded model as the classifier"
        )
    elif isinstance(source, os.PathLike) or (
        isinstance(source, str) and source.lower().endswith(".onnx")
    ):
        loaded = _from_network(from_onnx(Path(source), provider), size, mean, std)
    elif isinstance(source, str) or hasattr(source, "state_dict"):
        loaded = _from_torch(source, size, mean, std, half)
    else:
        name = getattr(source, "__name__", "classifier")
        loaded = Classifier(source, name, size or Classifier.size)
    return replace(loaded, crop=crop or loaded.crop, classes=names or loaded.classes)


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


def _from_network(
    network: ImageNetwork, size: int | None, mean: Colour | None, std: Colour | None
) -> Classifier:
    statistics = normalisation(network, mean, std)

    def predict(pictures: Pictures) -> NDArray[Any]:
        raw = network.dtype == np.uint8
        return network.scores(pictures if raw else normalised(pictures, *statistics))

    side = size or network.shape[2] or Classifier.size
    return Classifier(predict, network.name, side, classes=network.classes)


def _from_torch(
    source: Any, size: int | None, mean: Colour | None, std: Colour | None, half: bool
) -> Classifier:
    """A timm name, or a module that takes normalised N×3×H×W."""
    with needs("train", "A timm classifier"):
        from foveate.tasks import torch_models
    model = torch_models.load(source)
    config, statistics = getattr(model, "pretrained_cfg", {}), normalisation(model, mean, std)
    predict = torch_models.predictor(model, half)
    return Classifier(
        lambda pictures: predict(normalised(pictures, *statistics)),
        source if isinstance(source, str) else type(source).__name__,
        size or config.get("input_size", (Classifier.size,))[-1],
        config.get("crop_pct", Classifier.crop),
        config.get("interpolation", Classifier.resampling),
        torch_models.class_names(model, config),
        config.get("crop_mode") == "squash",
    )
