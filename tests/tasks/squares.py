"""Scenes with a few coloured squares, and detectors of those."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy import ndimage

RED, BLUE = (230, 20, 20), (20, 20, 230)
SQUARES = [(100, 60, 124, 84), (700, 400, 732, 432), (930, 570, 960, 600)]
"""The last lies in the scene's corner."""


def scene_with(squares=SQUARES, height=600, width=960):
    scene = np.full((height, width, 3), (90, 140, 90), np.uint8)
    for left, top, right, bottom in squares:
        scene[top:bottom, left:right] = RED
    return scene


def find_red(picture):
    blobs = ndimage.find_objects(ndimage.label(picture[..., 0] > 160)[0])
    return [(across.start, down.start, across.stop, down.stop) for down, across in blobs]


def save_network(path, outputs, shape=(1, 3, 64, 64), inputs=(), **metadata):
    """An ONNX file that gives these outputs, whatever its image is."""
    tensors = [
        numpy_helper.from_array(np.asarray(values, np.float32), name)
        for name, values in outputs.items()
    ]
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [each.name], value=each) for each in tensors],
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)]
        + [helper.make_tensor_value_info(name, TensorProto.INT64, sides) for name, sides in inputs],
        [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in tensors],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path
