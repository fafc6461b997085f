"""Classifiers from any source, as one type that takes pictures and gives scores."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.arrays import Colour, Picture
from foveate.errors import LabelError, ModelError, OptionError, needs
from foveate.images.framing import frame
from foveate.images.tensors import as_numpy
from foveate.options import CPU
from foveate.stopping import certainty
from foveate.tasks.class_names import read_class_names
from foveate.tasks.hugging_face import as_transform, is_transformers
from foveate.tasks.image_networks import from_address, from_onnx
from foveate.tasks.preprocessing import (
    UNIT,
    LoadedModel,
    Normalisation,
    Pictures,
    Size,
    as_shape,
    usual_normalisations,
)
from foveate.tasks.protocol import Answer
from foveate.tasks.samples import sample_pictures
from foveate.tasks.scores import probabilities

MIN_CROP = 0.1
LEAST_CROPPED = 200
"""Models of a smaller side than this, like Keras's, are usually given the whole image, squashed."""
TIMEOUT = 10.0
"""The seconds that a remote classifier gets to answer, by default."""

CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".h5", ".keras", ".tflite", ".pb")


class Origin(StrEnum):
    """Where a part of the preprocessing comes from."""

    GIVEN = "given"
    MODEL = "stated by the model"
    INHERITED = "stated by the model before its head was replaced"
    ASSUMED = "assumed"
    TRIED = "found by trial"


@dataclass(frozen=True, eq=False)
class Normalised:
    """A network behind its normalisation, so that it takes pictures."""

    network: Callable[[NDArray[Any]], ArrayLike]
    normalisation: Normalisation

    def __call__(self, pictures: Pictures) -> ArrayLike:
        return self.network(self.normalisation(pictures))


@dataclass(frozen=True)
class Classifier:
    """`predict` takes N×size×width×3 uint8 pictures, and gives N×classes scores or N class numbers.

    Before the camera sees them, scenes are framed by the model's own `framing`, or else by `size`,
    `width`, `crop`, `resampling` and `squash`. `classes` holds the names that each output goes by,
    the usual one first. `origins` has the `Origin` of the size, framing, normalisation and channel
    order; one that it lacks was given.
    """

    predict: Callable[[Pictures], ArrayLike]
    name: str = "classifier"
    size: int = 224
    crop: float = 0.875
    resampling: str = "bilinear"
    classes: Sequence[Sequence[str]] = ()
    squash: bool = False
    width: int | None = None
    framing: Callable[[Picture], Picture] | None = None
    origins: Mapping[str, Origin] = field(default_factory=dict, hash=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.width or self.size

    @property
    def normalisation(self) -> Normalisation | None:
        return self.predict.normalisation if isinstance(self.predict, Normalised) else None

    @property
    def is_bgr(self) -> bool:
        return bool(self.normalisation and self.normalisation.bgr)

    def normalised_by(self, normalisation: Normalisation) -> Self:
        assert isinstance(self.predict, Normalised)
        return replace(self, predict=replace(self.predict, normalisation=normalisation))

    def with_origin(self, part: str, origin: Origin) -> Self:
        return replace(self, origins={**self.origins, part: origin})

    def is_unsure(self, part: str) -> bool:
        return self.origins.get(part) in (Origin.ASSUMED, Origin.INHERITED)

    def frame(self, scene: Picture) -> Picture:
        if self.framing:
            return self.framing(scene)
        return frame(scene, self.shape, self.crop, self.resampling, self.squash)

    def scores(self, pictures: Pictures) -> NDArray[Any]:
        """What `predict` answers, checked: N×classes scores, N×1 of class 1, or N class numbers."""
        scores = as_numpy(self.predict(pictures))
        if scores.shape in ((len(pictures),), (len(pictures), 1)):
            scores = scores.reshape((-1, 1) if scores.dtype.kind == "f" else -1)
        if not (
            scores.ndim in (1, 2)
            and scores.size
            and scores.dtype.kind in "iuf"
            and len(scores) == len(pictures)
        ):
            raise ModelError(
                f"expected {self.name} to give {len(pictures)}×classes scores or {len(pictures)} "
                f"class numbers, got {scores.dtype} {scores.shape}"
            )
        if np.isnan(scores).any():
            raise ModelError(f"{self.name} gave NaN as a score")
        return scores

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        """Each picture's top class."""
        rows = self.scores(np.stack(pictures))
        if rows.ndim == 1:
            return [Answer(int(number)) for number in rows]
        chances = [self.weigh(row)[1] for row in rows]
        return [Answer(int(own.argmax()), certainty(own.tolist()), len(own)) for own in chances]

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
        return self.weigh(self.scores(picture[None])[0])

    def weigh(self, scores: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The same, from one row of `scores`. A bare class number is certain."""
        if scores.ndim == 0 and scores >= 0:
            return np.array([scores], np.intp), np.ones(1)
        if scores.ndim == 0 or not np.isfinite(scores.max()):
            raise ModelError(f"{self.name} gave {scores.max()} as its top score")
        chances = probabilities(scores, lambda: self._is_bounded)
        return np.arange(len(chances)), chances

    @cached_property
    def _is_bounded(self) -> bool:
        """Whether its scores stay in 0..1 on very different pictures, as a sigmoid's do."""
        samples = list(sample_pictures(self.shape)[:, 0])
        extremes = np.zeros_like(samples[0]), np.full_like(samples[0], 255), ~samples[0]
        rows = (self.scores(picture[None]) for picture in (*samples, *extremes))
        return all(row.min() >= 0 and row.max() <= 1 for row in rows)

    def confidence(self, picture: Picture, label: int) -> float:
        """The probability that it gives this class."""
        classes, chances = self.chances(picture)
        if len(classes) > 1 and label not in classes:
            raise ModelError(f"{self.name} has the outputs 0 to {classes[-1]}, and no {label}")
        return float(chances[classes == label].sum())


type ClassifierSource = Classifier | str | os.PathLike[str] | Callable[[Pictures], ArrayLike]


def load_classifier(
    source: ClassifierSource,
    size: Size | None = None,
    mean: Colour | None = None,
    std: Colour | None = None,
    half: bool = False,
    provider: str = CPU,
    timeout: float = TIMEOUT,
    *,
    crop: float | None = None,
    classes: str | os.PathLike[str] | None = None,
    squash: bool | None = None,
    bgr: bool | None = None,
    transform: Callable[..., Any] | None = None,
) -> Classifier:
    """A classifier from a name, an ONNX file, an address, a torch module or any callable.

    A name is timm's, Hugging Face's, or the `module:name` of a torch module. `size` is a side, or
    a height and a width. It, `crop`, `squash`, `mean`, `std` and `bgr` default to those of
    `transform`, a torchvision transform or a Hugging Face processor, and else to the model's own.
    What neither states is tried by `evaluate` or `classify`. `classes` is a file of class names.
    `half` runs a torch model in bfloat16, and `provider` runs an ONNX file. An address is that of
    a model on an Open Inference Protocol server, which gets `timeout` seconds for each answer.
    """
    if crop is not None and not MIN_CROP <= crop <= 1:
        raise OptionError(f"crop must be {MIN_CROP} to 1 of the short side, got {crop}")
    if std and min(std) <= 0:
        raise OptionError(f"each std must be above 0, got {std}")
    names = read_class_names(Path(classes)) if classes else ()
    if isinstance(source, str) and is_address(source):
        model = from_address(source, timeout)
    elif isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in CHECKPOINTS:
        raise ModelError(
            f"{source} is a training framework's file; export it to ONNX, or give the loaded "
            "model: as module:name, or in Python as the classifier"
        )
    elif isinstance(source, str | os.PathLike):
        is_file = Path(source).suffix.lower() == ".onnx" or Path(source).is_file()
        if is_file or not (isinstance(source, str) or Path(source).is_dir()):
            model = from_onnx(Path(source), provider)
        else:
            model = _from_torch(os.fspath(source), half, size, crop, squash)
    elif hasattr(source, "state_dict") or is_transformers(source):
        model = _from_torch(source, half, size, crop, squash)
    else:
        if not isinstance(source, Classifier):
            name = getattr(source, "__name__", "classifier")
            source = Classifier(source, name)
        reframed = _reframed(source, size, crop, squash)
        return replace(reframed, classes=names) if names else reframed
    if transform:
        model = replace(model, transform=as_transform(transform), crop=None, retrained=False)
    loaded = _renormalised(_as_stated(model), model, mean, std, bgr)
    loaded = _reframed(loaded, size, crop, squash, bool(model.transform and model.crop))
    return replace(loaded, classes=names or model.classes)


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _from_torch(source: Any, half: bool, *framing: Any) -> LoadedModel:
    with needs("train", "A torch classifier"):
        from foveate.tasks.torch_models import from_torch
    return from_torch(source, half, *framing)


def _as_stated(model: LoadedModel) -> Classifier:
    """The model with its own preprocessing, and with the most usual where it states none."""
    own, stated = model.transform, Origin.INHERITED if model.retrained else Origin.MODEL
    shape = own.shape if own else model.shape
    normalisation = own.normalisation if own and not model.takes_levels else model.normalisation
    known = {
        "size": shape,
        "framing": own or model.crop,
        "normalisation": normalisation,
        "channel order": normalisation and (own or normalisation.bgr or not model.takes_levels),
    }
    height, width = shape or (Classifier.size,) * 2
    whole = not own and (model.channels_last or min(height, width) < LEAST_CROPPED)
    usual, *_ = usual_normalisations(model.channels).values()
    return Classifier(
        Normalised(model.predict, (normalisation or usual).with_channels(model.channels)),
        model.name,
        height,
        model.crop or (1 if whole else Classifier.crop),
        model.resampling,
        squash=whole if model.squash is None else model.squash,
        width=None if width == height else width,
        framing=own,
        origins={part: stated if value else Origin.ASSUMED for part, value in known.items()},
    )


def _renormalised(
    classifier: Classifier,
    model: LoadedModel,
    mean: Colour | None,
    std: Colour | None,
    bgr: bool | None,
) -> Classifier:
    own = classifier.normalisation or UNIT
    if (mean or std) and not model.takes_levels:
        own = own.with_channels(3)
        own = Normalisation(tuple(mean or own.mean), tuple(std or own.std), own.bgr)
        classifier = classifier.with_origin("normalisation", Origin.GIVEN)
    if bgr is not None:
        own = replace(own, bgr=bgr)
        classifier = classifier.with_origin("channel order", Origin.GIVEN)
    return classifier.normalised_by(own.with_channels(model.channels))


def _reframed(
    classifier: Classifier,
    size: Size | None,
    crop: float | None,
    squash: bool | None,
    applied: bool = False,
) -> Classifier:
    """With what was given. If the model's own framing has `applied` it already, that stays."""
    framing = classifier.framing if applied else None
    if size and classifier.shape != as_shape(size):
        height, width = as_shape(size)
        if classifier.is_unsure("size") and classifier.is_unsure("framing"):
            whole = min(height, width) < LEAST_CROPPED or classifier.squash
            classifier = replace(classifier, squash=whole, crop=1 if whole else Classifier.crop)
        classifier = replace(
            classifier, size=height, width=None if width == height else width, framing=framing
        )
    if size:
        classifier = classifier.with_origin("size", Origin.GIVEN)
    if crop is None and squash is None:
        return classifier
    if squash is None:  # a crop alone keeps the proportions, unless the model squashes
        squash = classifier.squash and not classifier.is_unsure("framing")
    crop = crop or (classifier.crop if applied else 1 if squash else Classifier.crop)
    reframed = replace(classifier, crop=crop, squash=squash, framing=framing)
    return reframed.with_origin("framing", Origin.GIVEN)
