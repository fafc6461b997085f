"""Tiny ONNX files whose answers are known."""

import onnx
import onnx.parser


def save(path, graph):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> {graph}')
    onnx.helper.set_model_props(model, {"Image.NominalPixelRange": "Normalized_1_1"})
    onnx.save(model, path)
    return path


def colours(path):
    """A classifier whose three logits are the means of its input's channels."""
    return save(
        path,
        """colours (float[N, 3, 64, 64] x) => (float[N, 3] y) {
            y = ReduceMean<axes = [2, 3], keepdims = 0>(x)
        }""",
    )


def corner_agent(path):
    """An agent on a grid of 2×2 that much prefers the top right."""
    return save(
        path,
        """agent (uint8[1, 64, 64, 3] observation) => (float[1, 4] logits) {
            logits = Constant<value = float[1, 4] {0, 9, 0, 0}>()
        }""",
    )
