"""Turning the body of a network into 8-bit arithmetic, which is up to three times as fast."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

from foveate_training.simulation import Canvases


def feeds(examples: Canvases) -> Iterator[dict[str, Any]]:
    """Each example as the inputs of a model file."""
    for means, depth in zip(*(each.cpu().contiguous().numpy() for each in examples), strict=True):
        yield {"canvas": means[None], "depth": depth[None].astype(np.uint8)}


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Canvases) -> None:
        self._feeds = feeds(examples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantise(path: Path, examples: Canvases) -> None:
    """Rewrite the file. Each layer's range is the mean of those that it takes on the examples.

    The stem and the last sum stay in floats, as they hold grey levels. So do the policy's heads,
    lest its worths tie. Weights take only 7 bits, so that no sum saturates on a processor without
    VNNI.
    """
    nodes = onnx.load(path).graph.node
    body = [n for n, node in enumerate(nodes) if node.op_type == "Conv" and _in_body(node.input[1])]
    last = body[-1] + (nodes[body[-1] + 1].op_type == "Relu")
    logging.disable(logging.WARNING)  # its advice to pre-process goes to the root logger
    try:
        quantization.quantize_static(
            path,
            path,
            _Examples(examples),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in nodes[body[0] : last + 1]],
            extra_options={"CalibMovingAverage": True},
        )
    finally:
        logging.disable(logging.NOTSET)


def _in_body(kernel: str) -> bool:
    parts = kernel.split(".")
    return parts[-1] == "weight" and not {"stem", "heads"} & {*parts}
