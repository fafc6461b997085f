"""Classifiers, unchanged, behind one call: pictures in, scores out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.arrays import Picture
from foveate.errors import ModelError
from foveate.extras import needs
from foveate.images.framing import frame
from foveate.observer import runtime

Pictures: TypeAlias = NDArray[np.uint8]
"""N×H×W×3 sRGB, 0 to 255."""

Colour: TypeAlias = tuple[float, float, float]
IMAGENET_MEAN: Colour = (0.485, 0.456, 0.406)
IMAGENET_STD: Colour = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Classifier:
    """`predict` takes N×size×size×3 uint8 pictures, and gives N×classes scores or N class numbers.

    Scenes are framed by `size`, `crop` and `resampling` before the camera sees them. `classes`
    holds the names that each output goes by, the usual one first.
    """

    predict: Callable[[Pictures], ArrayLike]
    name: str = "classifier"
    size: int = 224
    crop: float = 0.875
    resampling: str = "bilinear"
    classes: Sequence[Sequence[str]] = ()

    def frame(self, scene: Picture) -> Picture:
        return frame(scene, self.size, self.crop, self.resampling)

    def scores(self, pictures: Pictures) -> NDArray[Any]:
        """What `predict` answers, checked."""
        answer: Any = self.predict(pictures)
        scores = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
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
        scores = self.scores(pictures)
        return (scores if scores.ndim == 1 else scores.argmax(1)).astype(np.intp)


ClassifierSource: TypeAlias = Classifier | str | os.PathLike[str] | Callable[[Pictures], ArrayLike]


def load_classifier(
    source: ClassifierSource,
    size: int | None = None,
    mean: Colour | None = None,
    std: Colour | None = None,
    half: bool = False,
) -> Classifier:
    """A classifier from a timm name, an ONNX file, a torch module or any callable.

    `size`, `mean` and `std` default to the model's own where it states them, else to ImageNet's.
    `half` runs a torch model in bfloat16.
    """
    if isinstance(source, Classifier):
        return source
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and source.lower().endswith(".onnx")
    ):
        return _from_onnx(Path(source), size, mean or IMAGENET_MEAN, std or IMAGENET_STD)
    if isinstance(source, str) or hasattr(source, "state_dict"):
        with needs("train", "A timm classifier"):
            from foveate.evaluation.torch_models import from_torch
        return from_torch(source, size, mean, std, half)
    return Classifier(source, getattr(source, "__name__", "classifier"), size or Classifier.size)


def normalised(pictures: Pictures, mean: Colour, std: Colour) -> NDArray[np.float32]:
    """N×H×W×3, as networks take them."""
    scale = 1 / np.tile(np.array(std, np.float32), pictures.shape[2])
    rows = pictures.reshape(-1, len(scale)) * (scale / 255)
    rows -= np.tile(np.array(mean, np.float32), pictures.shape[2]) * scale
    return np.asarray(rows.reshape(pictures.shape), np.float32)


def _from_onnx(path: Path, size: int | None, mean: Colour, std: Colour) -> Classifier:
    inputs = runtime.session(path).get_inputs()
    shape = inputs[0].shape if len(inputs) == 1 else []
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        found = ", ".join(f"{each.name} {each.shape}" for each in inputs)
        raise ModelError(f"expected {path} to take one input of N×3×H×W or N×H×W×3, got {found}")
    name, raw, planar = inputs[0].name, inputs[0].type == "tensor(uint8)", shape[1] == 3
    batch, side = (n if isinstance(n, int) and n > 0 else None for n in (shape[0], shape[2]))

    def run(pictures: Pictures) -> NDArray[Any]:
        feed: NDArray[Any] = pictures if raw else normalised(pictures, mean, std)
        feed = np.resize(feed, (batch or len(feed), *feed.shape[1:]))
        try:
            scores = runtime.session(path).run(
                None, {name: feed.transpose(0, 3, 1, 2) if planar else feed}
            )
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"{path} failed on its input: {error}") from error
        return np.asarray(scores[0]).reshape(len(feed), -1)[: len(pictures)]

    def predict(pictures: Pictures) -> NDArray[Any]:
        step = batch or len(pictures)
        return np.concatenate([run(pictures[n : n + step]) for n in range(0, len(pictures), step)])

    return Classifier(predict, path.name, size or side or Classifier.size)
