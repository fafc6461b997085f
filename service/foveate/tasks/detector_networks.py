"""Detectors and readers in an ONNX file or on an inference server."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Colour, Picture
from foveate.errors import ModelError
from foveate.files import read_text
from foveate.observer.networks import runtime
from foveate.tasks.detector_answers import ClassNames
from foveate.tasks.detector_outputs import BACKGROUND, Outputs, decode, is_detr, spell
from foveate.tasks.preprocessing import IMAGENET, Normalisation

_STRIDE, _LETTERBOX = 32, 114
"""The multiple that YOLO's sides must be, and the grey that it is padded with."""
_LINE_HEIGHT, _LONGEST_LINE = 48, 2048
_ONNX_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16}
_PLAIN: tuple[Colour, Colour] = (0, 0, 0), (1, 1, 1)
_IMAGENET = cast(tuple[Colour, Colour], (IMAGENET.mean, IMAGENET.std))


@dataclass(frozen=True)
class DetectorNetwork:
    """`shape` and `dtype` are those of its image input. Sides that may vary are None.

    The fields after `run` are what the model states of itself. Only a reader has `characters`.
    """

    name: str
    shape: Sequence[int | None]
    dtype: np.dtype[Any]
    outputs: Sequence[str]
    run: Callable[[NDArray[Any]], Outputs]
    classes: ClassNames = field(default_factory=dict)
    characters: Sequence[str] = ()
    statistics: tuple[Colour, Colour] | None = None
    trained_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if len(self.shape) not in (3, 4) or 3 not in (self.shape[-3], self.shape[-1]):
            raise ModelError(
                f"expected {self.name} to take N×3×H×W or N×H×W×3, got {list(self.shape)}"
            )

    @property
    def sides(self) -> Sequence[int | None]:
        """The height and the width that it must be given."""
        return self.shape[-2:] if self.shape[-3] == 3 else self.shape[-3:-1]

    @property
    def usual_statistics(self) -> tuple[Colour, Colour]:
        """The mean and deviation that it states, or else those of its family."""
        if self.characters:
            return (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
        usual = _IMAGENET if is_detr(self.outputs) else _PLAIN
        return self.statistics or usual

    def answer(self, picture: Picture, mean: Colour, std: Colour, classes: int) -> dict[str, Any]:
        """Columns of boxes, or a text. A detector's picture is padded, and never resized."""
        padded = self._padded(self._line(picture) if self.characters else picture)[None]
        feed = padded if self.dtype == np.uint8 else Normalisation(mean, std)(padded)
        feed = (feed.transpose(0, 3, 1, 2) if self.shape[-3] == 3 else feed).astype(self.dtype)
        batch = (self.shape[0] or 1) if len(self.shape) == 4 else None
        outputs = self.run(feed.repeat(batch, axis=0) if batch else feed[0])
        if batch and batch > 1:
            outputs = {name: values[:1] for name, values in outputs.items()}
        try:
            if self.characters:
                return spell(outputs, self.characters)
            return decode(outputs, padded.shape[1], padded.shape[2], classes)
        except (ValueError, LookupError) as error:
            found = ", ".join(f"{name!r} {values.shape}" for name, values in outputs.items())
            raise ModelError(
                f"cannot tell how to read the outputs of {self.name}, {found}: {error}. "
                "Give the names of its classes, or wrap it in a function that returns boxes"
            ) from error

    def _line(self, picture: Picture) -> Picture:
        height, longest = self.sides[0] or _LINE_HEIGHT, self.sides[1] or _LONGEST_LINE
        width = min(max(round(picture.shape[1] * height / picture.shape[0]), 1), longest)
        return np.asarray(Image.fromarray(picture).resize((width, height)))

    def _padded(self, picture: Picture) -> Picture:
        if self.characters:  # its batches are padded with the mean
            fill, stride = 128, 8
        else:
            fill, stride = BACKGROUND if is_detr(self.outputs) else _LETTERBOX, _STRIDE
        margins = [
            (0, side - own if side else -own % stride)
            for own, side in zip(picture.shape, self.sides, strict=False)
        ]
        return np.pad(picture, [*margins, (0, 0)], constant_values=fill)


def _shape(sides: Sequence[object]) -> list[int | None]:
    return [side if isinstance(side, int) and side > 0 else None for side in sides]


def from_onnx(path: Path, provider: str) -> DetectorNetwork:
    session = runtime.session(path, provider)
    inputs = {each.name: each for each in session.get_inputs()}
    mask, sizes = inputs.pop("pixel_mask", None), inputs.pop("orig_target_sizes", None)
    if len(inputs) != 1:
        raise ModelError(f"expected {path} to take one image, got the inputs {', '.join(inputs)}")
    (image,) = inputs.values()
    shape, has_mask, has_sizes = _shape(image.shape), bool(mask), bool(sizes)
    if shape[1:] == [None] * 3:  # transformers' exports do not state the 3
        shape[1] = 3
    name, mask_shape = image.name, _shape(mask.shape[1:]) if mask else ()
    outputs = [each.name for each in session.get_outputs()]

    def run(images: NDArray[Any]) -> Outputs:
        feed, count, sides = {name: images}, len(images), images.shape[-2:]
        if has_mask:
            stated = (fixed or own for fixed, own in zip(mask_shape, sides, strict=True))
            feed["pixel_mask"] = np.ones((count, *stated), np.int64)
        if has_sizes:  # RT-DETR's, with the width first
            feed["orig_target_sizes"] = np.tile(np.array(sides[::-1], np.int64), (count, 1))
        try:
            return dict(zip(outputs, runtime.session(path, provider).run(None, feed), strict=True))
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"{path} failed on its input: {error}") from error

    try:
        stated = _from_configs(path) if is_detr(outputs) else {}
        stated |= _from_metadata(session.get_modelmeta().custom_metadata_map)
    except (yaml.YAMLError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"cannot use what {path} states of itself: {error}") from error
    dtype: np.dtype[Any] = np.dtype(_ONNX_TYPES.get(image.type, np.float32))
    return DetectorNetwork(path.name, shape, dtype, outputs, run, **stated)


def _from_metadata(metadata: Mapping[str, str]) -> dict[str, Any]:
    """What Ultralytics and RapidOCR write into their files."""
    if metadata.get("task", "detect") != "detect":
        raise ValueError(f"its task is {metadata['task']!r}, not 'detect'")
    stated: dict[str, Any] = {"characters": metadata.get("character", "").splitlines()}
    if names := yaml.safe_load(metadata.get("names", "")):
        stated["classes"] = dict(enumerate(names)) if isinstance(names, list) else names
    if size := yaml.safe_load(metadata.get("imgsz", "")):
        stated["trained_size"] = tuple(size)
    return stated


def _from_configs(path: Path) -> dict[str, Any]:
    """What transformers writes beside its export, or above the folder `onnx`."""
    folder = path.parent.parent if path.parent.name == "onnx" else path.parent
    config, processor = _json(folder / "config.json"), _json(folder / "preprocessor_config.json")
    stated: dict[str, Any] = {
        "classes": {int(number): name for number, name in config.get("id2label", {}).items()}
    }
    if not processor.get("do_normalize", True):
        stated["statistics"] = _PLAIN
    elif processor.keys() >= {"image_mean", "image_std"}:
        stated["statistics"] = tuple(processor["image_mean"]), tuple(processor["image_std"])
    return stated


def _json(path: Path) -> Any:
    return json.loads(read_text(path)) if path.is_file() else {}


def from_address(address: str, timeout: float) -> DetectorNetwork:
    from foveate.tasks.inference_protocol import DATATYPES
    from foveate.tasks.remote import RemoteModel

    model = RemoteModel.at(address, timeout, "detector")
    metadata, binary = model.metadata(), model.speaks_binary()
    (taken,) = metadata.inputs
    if taken.datatype not in ("UINT8", "FP16", "FP32", "FP64"):
        raise ModelError(f"expected {model.name} to take UINT8 or floats, got {taken.datatype}")
    return DetectorNetwork(
        model.name,
        _shape(taken.shape),
        DATATYPES[taken.datatype],
        [each.name for each in metadata.outputs],
        lambda feed: model.infer(taken.name, feed, binary, texts=True),
        dict(enumerate(metadata.classes)),
    )
