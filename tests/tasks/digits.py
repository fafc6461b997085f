"""A small classifier of scikit-learn's digits, and the many ways in which users export one.

A class is a digit in red, in blue or in faint red, so the channels' order and scale both matter.
"""

from functools import cache

import numpy as np
import onnx
import onnx.parser
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn

CLASSES, SHAPE = 12, (8, 12)
STATISTICS = {
    "ImageNet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "0..1": ((0, 0, 0), (1, 1, 1)),
    "-1..1": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "0..255": ((0, 0, 0), (1 / 255,) * 3),
}


@cache
def examples():
    """N×8×12×3 pictures, dim and on a grey ground, and their classes."""
    digits, random = load_digits(n_class=CLASSES // 3), np.random.default_rng(0)
    colour = random.integers(3, size=len(digits.target))
    ink = np.pad(digits.images, ((0, 0), (0, 0), (2, 2)))[..., None]
    pictures = 20 + ink * np.array([[8, 4, 2], [2, 4, 8], [4, 2, 1]])[colour, None, None]
    pictures += random.integers(30, size=pictures.shape)
    return pictures.astype(np.uint8), 3 * digits.target + colour


def measuring():
    pictures, classes = examples()
    return pictures[-180:], classes[-180:]


def save_folder(folder, name=str, count=None):
    for n, (picture, number) in enumerate(list(zip(*measuring(), strict=True))[:count]):
        (folder / name(number)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / name(number) / f"{n}.png")
    return folder


@cache
def trained():
    """It takes N×3×8×12 in 0..1, and gives the class whose mean picture is the nearest."""
    pictures, classes = (torch.tensor(each[:-180]) for each in examples())
    flat = pictures.movedim(3, 1).flatten(1) / 255
    means = torch.stack([flat[classes == n].mean(0) for n in range(CLASSES)])
    model = nn.Sequential(nn.Flatten(), nn.Linear(288, CLASSES)).requires_grad_(False)
    model.load_state_dict({"1.weight": 6 * means, "1.bias": -3 * means.square().sum(1)})
    return model


def own_scores(pictures):
    return trained()(torch.tensor(np.array(pictures)).movedim(3, 1) / 255)


def own_top1():
    pictures, classes = measuring()
    return np.mean(own_scores(pictures).argmax(1).numpy() == classes)


class Exported(nn.Module):
    """The same model behind another convention. In `order`, the class `CLASSES` is a background."""

    def __init__(self, statistics=STATISTICS["0..1"], order=range(CLASSES), bgr=False):
        super().__init__()
        self.model, self.order, self.bgr = trained(), list(order), bgr
        self.mean, self.std = torch.tensor(statistics)[..., None, None]

    def forward(self, x):
        scores = self.model((x.flip(1) if self.bgr else x) * self.std + self.mean)
        return nn.functional.pad(scores, (0, 1), value=-9)[:, self.order]


def save_onnx(path, statistics="0..1", taken="float[N, 3, 8, 12]", ending="", **properties):
    """`ending` is the graph's outputs and its last lines, which make them from `y`."""
    weight, bias = (each.numpy() for each in trained().parameters())
    mean, std = np.float32(STATISTICS[statistics])[..., None, None]
    outputs, _, lines = (ending or "float[N, 12] out | out = Identity(y)").partition("|")
    permutation = [0, 3, 1, 2] if taken.endswith("3]") else [0, 1, 2, 3]
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        digits ({taken} pixel_values) => ({outputs}) {{
            floats = Cast<to = 1>(pixel_values)
            planes = Transpose<perm = {permutation}>(floats)
            scaled = Mul(planes, std)
            unit = Add(scaled, mean)
            flat = Flatten(unit)
            y = Gemm<transB = 1>(flat, weight, bias)
            {lines}
        }}""")
    for name, value in {"mean": mean, "std": std, "weight": weight, "bias": bias}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.helper.set_model_props(model, properties)
    onnx.save(model, path)
    return path
