"""Networks that take images, in an ONNX file or on an inference server."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from foveate.errors import ClassifierError, ModelError, RefusedError
from foveate.observer.networks import runtime
from foveate.tasks.onnx_metadata import with_metadata
from foveate.tasks.preprocessing import LEVELS, LoadedModel, Normalisation

_ONNX_TYPES: dict[str, type[np.generic]] = {
    "tensor(uint8)": np.uint8,
    "tensor(int8)": np.int8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(float16)": np.float16,
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
}
_FEATURES = re.compile("hidden_state|pooler|embed|^features?$", re.IGNORECASE)
"""What exporters call the outputs of a model with no head."""
_SCORES = re.compile("logit|prob|score|softmax", re.IGNORECASE)
_EXPECTED = "one image input, N×C×H×W or N×H×W×C, with 1 or 3 channels"


@dataclass
class ImageNetwork:
    """`axes` names those of its input, as in NCHW, and `sides` has the lengths that are fixed.

    `most` is the largest batch to send. It falls if a server refuses one.
    """

    name: str
    axes: str
    sides: dict[str, int]
    dtype: np.dtype[Any]
    run: Callable[[NDArray[Any]], NDArray[Any]]
    most: int | None = None

    def scores(self, images: NDArray[Any]) -> NDArray[Any]:
        """Its output for N×H×W×C, in whatever layout and batches it takes them."""
        fixed = self.sides.get("N") if "N" in self.axes else 1
        step = fixed or min(self.most or len(images), len(images))
        try:
            batches = (images[n : n + step] for n in range(0, len(images), step))
            return np.concatenate([self._batch(each, fixed or len(each)) for each in batches])
        except RefusedError:
            if fixed or step == 1:
                raise
        self.most = step // 2  # a server's metadata does not give its `max_batch_size`
        return self.scores(images)

    def _batch(self, images: NDArray[Any], count: int) -> NDArray[Any]:
        feed = np.resize(images, (count, *images.shape[1:]))
        feed = (feed if self.dtype.kind == "f" else np.rint(feed)).astype(self.dtype, copy=False)
        feed = feed[tuple(slice(None) if axis in self.axes else 0 for axis in "NHWC")]
        order = [axis for axis in "NHWC" if axis in self.axes]
        scores = self.run(feed.transpose([order.index(axis) for axis in self.axes]))
        rows = scores[None] if count == 1 and scores.shape[:1] != (1,) else scores
        if rows.shape[:1] != (count,) or sum(side > 1 for side in rows.shape[1:]) > 1:
            raise ModelError(
                f"{self.name} gave {scores.shape} for a batch of {count}; "
                f"expected ({count}, classes)"
            )
        return rows.reshape(count, -1)[: len(images)]

    def loaded(self, classes: Sequence[Sequence[str]] = ()) -> LoadedModel:
        channels, levels = self.sides.get("C", 3 if "C" in self.axes else 1), self.dtype.kind != "f"
        stated = Normalisation((128 / 255,) * 3, LEVELS.std) if self.dtype == np.int8 else LEVELS
        return LoadedModel(
            self.name,
            self.scores,
            channels,
            (self.sides["H"], self.sides["W"]) if {"H", "W"} <= self.sides.keys() else None,
            stated.with_channels(channels) if levels else None,
            classes=classes,
            takes_levels=levels,
            channels_last=self.axes.endswith("C"),
        )


def _layout(shape: Sequence[object]) -> tuple[str, dict[str, int]] | None:
    """An input's axes, and the lengths that are fixed. None if it is no image."""
    lengths = [side if isinstance(side, int) and side > 0 else None for side in shape]
    for channels in (3, 1, None):
        for axes in ("NCHW", "NHWC", "CHW", "HWC"):
            if len(axes) == len(shape) and lengths[axes.index("C")] == channels:
                axes = "NHW" if (axes, channels) == ("CHW", None) else axes
                return axes, {axis: side for axis, side in zip(axes, lengths, strict=True) if side}
    return None


def _scores_output(model: str, outputs: Mapping[str, tuple[DTypeLike, Sequence[object]]]) -> str:
    """Of the outputs that hold numbers, each with its type and shape, the one with the scores."""
    if not (usable := [name for name in outputs if not _FEATURES.search(name)]):
        raise ModelError(
            f"{model} gives no scores: its numeric outputs are {list(outputs)}. "
            "Expected a classifier, with its head"
        )
    name = next(filter(_SCORES.search, usable), usable[0])
    shape = outputs[name][1]
    alike = [other for other in usable if outputs[other][1] == shape]
    numbers = [other for other in alike if outputs[other][0] in (np.int32, np.int64)]
    if not numbers or len(alike) == 1:
        return name
    if len(shape) > 1 and shape[-1] != 1:  # a place among its few best is no class number
        raise ModelError(
            f"{model} gives only its best classes, in {numbers[0]}. Expected a score for each class"
        )
    return numbers[0]


def from_onnx(path: Path, provider: str) -> LoadedModel:
    session = runtime.session(path, provider)
    taken, *others = inputs = session.get_inputs() or [None]
    layout = taken and taken.type in _ONNX_TYPES and _layout(taken.shape)
    if others or not layout:
        found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs if each)
        raise ModelError(f"expected {path} to take {_EXPECTED}, got {found or 'none'}")
    numeric = {
        each.name: (_ONNX_TYPES[each.type], each.shape)
        for each in session.get_outputs()
        if each.type in _ONNX_TYPES
    }
    name, output = taken.name, _scores_output(path.name, numeric)

    def run(feed: NDArray[Any]) -> NDArray[Any]:
        try:
            return np.asarray(runtime.session(path, provider).run([output], {name: feed})[0])
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"{path} failed on its input: {error}") from error

    network = ImageNetwork(path.name, *layout, np.dtype(_ONNX_TYPES[taken.type]), run)
    return with_metadata(network.loaded(), path, session)


def from_address(address: str, timeout: float) -> LoadedModel:
    from foveate.tasks.inference_protocol import DATATYPES
    from foveate.tasks.remote import RemoteModel

    model = RemoteModel.at(address, timeout)
    metadata, binary = model.metadata(), model.speaks_binary()
    (taken,) = metadata.inputs
    if not (layout := _layout(taken.shape)) or taken.datatype not in DATATYPES:
        raise ClassifierError(
            f"expected {model.name} to take {_EXPECTED}, got {taken.datatype} {taken.shape}"
        )
    numeric = {
        each.name: (DATATYPES[each.datatype], each.shape)
        for each in metadata.outputs
        if each.datatype in DATATYPES
    }
    output = _scores_output(model.name, numeric)

    def run(feed: NDArray[Any]) -> NDArray[Any]:
        outputs = model.infer(taken.name, feed, binary, [output])
        return outputs.get(output, next(iter(outputs.values())))

    network = ImageNetwork(model.name, *layout, DATATYPES[taken.datatype], run)
    return network.loaded([[name] for name in metadata.classes])
