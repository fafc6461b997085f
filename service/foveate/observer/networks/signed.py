"""Our 8-bit graphs in the form that GPU providers run: signed, and symmetric about 0.

The files hold unsigned activations, which are faster on a CPU, each with a zero point of its own.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_QUANTISE, _DEQUANTISE = "QuantizeLinear", "DequantizeLinear"


def signed(model: onnx.ModelProto) -> onnx.ModelProto:
    """Rewrite the graph in place. Each activation keeps its range, in up to twice the step."""
    graph = model.graph
    values = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    nodes = []
    for node in graph.node:
        quantises = node.op_type in (_QUANTISE, _DEQUANTISE) and len(node.input) == 3
        zero = values.get(node.input[2]) if quantises else None
        if zero is not None and zero.dtype == np.int32:  # a bias, which they take in floats
            values[node.output[0]] = np.float32(values[node.input[0]] * values[node.input[1]])
            continue
        if zero is not None and zero.dtype == np.uint8:
            scale, reach = node.input[1], max(int(zero), 255 - int(zero))
            node.input[1:] = f"{scale}/{zero}/signed", "signed zero"
            values[node.input[1]] = np.asarray(values[scale] * reach / 127, np.float32)
            values[node.input[2]] = np.zeros((), np.int8)
            if node.op_type == _QUANTISE and zero == 0:  # its range stood in for a ReLU
                nodes.append(helper.make_node("Relu", node.input[:1], [f"{node.output[0]}/relu"]))
                node.input[0] = nodes[-1].output[0]
        nodes.append(node)
    used = {name for node in nodes for name in node.input} | {each.name for each in graph.output}
    kept = [
        numpy_helper.from_array(np.asarray(v), name) for name, v in values.items() if name in used
    ]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model
