"""Networks that take one batch of images, in an ONNX file or on an inference server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.errors import ClassifierError, ModelError
from foveate.observer.networks import runtime

_ONNX_TYPES: dict[str, type[np.generic]] = {
    "tensor(uint8)": np.uint8,
    "tensor(float16)": np.float16,
}


@dataclass(frozen=True)
class ImageNetwork:
    """`shape` and `dtype` are those of its input. Sides that may vary are None."""

    name: str
    shape: Sequence[int | None]
    dtype: np.dtype[Any]
    run: Callable[[NDArray[Any]], NDArray[Any]]
    classes: Sequence[Sequence[str]] = ()

    def scores(self, images: NDArray[Any]) -> NDArray[Any]:
        """Its output for N×H×W×3, in whatever layout and batches it takes them."""
        step = self.shape[0] or len(images)
        batches = (images[n : n + step] for n in range(0, len(images), step))
        return np.concatenate([self._batch(batch, step) for batch in batches])

    def _batch(self, images: NDArray[Any], count: int) -> NDArray[Any]:
        feed = np.resize(images, (count, *images.shape[1:])).astype(self.dtype)
        scores = self.run(feed.transpose(0, 3, 1, 2) if self.shape[1] == 3 else feed)
        if scores.shape[:1] != (count,):
            raise ModelError(f"{self.name} gave {scores.shape} for a batch of {count}")
        scores = scores.reshape(count, -1)[: len(images)]
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _image_shape(shape: Sequence[object]) -> list[int | None] | None:
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        return None
    return [side if isinstance(side, int) and side > 0 else None for side in shape]


def from_onnx(path: Path, provider: str) -> ImageNetwork:
    inputs = runtime.session(path, provider).get_inputs()
    if len(inputs) != 1 or not (shape := _image_shape(inputs[0].shape)):
        found = ", ".join(f"{each.name} {each.shape}" for each in inputs)
        raise ModelError(f"expected {path} to take one input of N×3×H×W or N×H×W×3, got {found}")
    name, dtype = inputs[0].name, _ONNX_TYPES.get(inputs[0].type, np.float32)

    def run(feed: NDArray[Any]) -> NDArray[Any]:
        try:
            return np.asarray(runtime.session(path, provider).run(None, {name: feed})[0])
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"{path} failed on its input: {error}") from error

    return ImageNetwork(path.name, shape, np.dtype(dtype), run)


def from_address(address: str, timeout: float) -> ImageNetwork:
    from foveate.tasks.inference_protocol import DATATYPES
    from foveate.tasks.remote import RemoteModel

    model = RemoteModel.at(address, timeout)
    metadata, binary = model.metadata(), model.speaks_binary()
    (taken,) = metadata.inputs
    shape = _image_shape(taken.shape)
    if not shape or taken.datatype not in ("UINT8", "FP16", "FP32", "FP64"):
        raise ClassifierError(
            f"expected {model.name} to take N×3×H×W or N×H×W×3 of UINT8 or floats, "
            f"got {taken.datatype} {taken.shape}"
        )

    def run(feed: NDArray[Any]) -> NDArray[Any]:
        outputs = model.infer(taken.name, feed, binary)
        return outputs.get(metadata.outputs[0].name, next(iter(outputs.values())))

    classes = [[name] for name in metadata.classes]
    return ImageNetwork(model.name, shape, DATATYPES[taken.datatype], run, classes)
