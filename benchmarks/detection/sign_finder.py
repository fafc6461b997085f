"""Training the small detector of traffic signs that stands in for a user's own.

It learns from plain crops of whole scenes, and knows nothing of windows or sheets. Its ONNX file
has YOLOv8's output, with one class.
"""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops

from benchmarks.pages import ROOT
from foveate.evaluation.box_labels import LabelledScene, read_box_labels
from foveate.images import read_scene
from foveate.tasks.boxes import corners
from foveate_training.export import to_onnx

FINDER = ROOT / "benchmarks" / "models" / "signs-finder.onnx"
HELD_BACK = 5
"""Every fifth training scene is left out, to choose thresholds on."""
STRIDE, CROP, BATCH = 8, 128, 16
RANDOM = np.random.default_rng(0)

type Scene = tuple[Image.Image, np.ndarray]


def layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Finder(nn.Module):
    """For each 8×8 cell: a box's centre and size in pixels, and a score."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(layer(3, 8, 2), layer(8, 24, 2), layer(24, 48, 2), layer(48, 48))
        self.far = nn.Sequential(layer(48, 64, 2), layer(64, 64), layer(64, 48, 1, 2))
        self.head = nn.Sequential(layer(48, 32), nn.Conv2d(32, 5, 1))
        self.head[1].bias.data[4] = -5

    def forward(self, images: Tensor) -> Tensor:
        near = self.near(torch.log(images + 0.05))
        out = self.head(near + functional.interpolate(self.far(near), scale_factor=2))
        ones = torch.ones_like(out[:, 0])
        cells = torch.stack([ones.cumsum(2), ones.cumsum(1)], 1) - 0.5
        parts = (cells + out[:, :2]) * STRIDE, out[:, 2:4].exp() * 32, out[:, 4:].sigmoid()
        return torch.cat(parts, 1).flatten(2)


def example(scene: Scene, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A crop near `centre`, at a random scale, sharpness and light; and its cells' targets."""
    image, boxes = scene
    side = CROP * 2 ** random.uniform(-0.5, 0.7)
    start = (centre - side * RANDOM.uniform(0.2, 0.8, 2)).clip(0, np.subtract(image.size, side))
    samples = round(CROP / 2 ** max(random.uniform(-1.5, 1.5), 0))
    crop = image.resize((samples, samples), box=(*start, *(start + side))).resize((CROP, CROP))
    gain = np.exp(RANDOM.normal(0, 0.05, 3) + random.gauss(0, 0.2)).astype(np.float32)
    pixels = (
        (np.asarray(crop, np.float32) * (gain / 255)).clip(0, 1) ** 2 ** random.uniform(-0.4, 0.4)
    )
    boxes = (boxes - np.tile(start, 2)) * CROP / side
    if random.random() < 0.5:
        pixels, boxes = (
            pixels[:, ::-1],
            boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [CROP, 0, CROP, 0],
        )
    cells = (np.indices((CROP // STRIDE,) * 2)[::-1].reshape(2, -1).T + 0.5) * STRIDE
    target = np.zeros((len(cells), 5), np.float32)
    for box in boxes:
        reach = np.maximum((box[2:] - box[:2]) / 4, 0.75 * STRIDE)
        target[(abs(cells - (box[:2] + box[2:]) / 2) < reach).all(1)] = *box, 1
    return pixels.transpose(2, 0, 1), target


def batch(scenes: Sequence[Scene], mistakes: Sequence[tuple[Scene, np.ndarray]]) -> list[Tensor]:
    """Crops of signs, of places that were mistaken for signs, and of anywhere."""
    signs = [(scene, (box[:2] + box[2:]) / 2) for scene in scenes for box in scene[1]]
    places = random.sample(signs, BATCH // 2) + random.sample(mistakes, min(len(mistakes), 5))
    for scene in random.sample(scenes, BATCH - len(places)):
        places.append((scene, RANDOM.uniform(0, scene[0].size)))
    examples = (example(*place) for place in places)
    return [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]


@torch.no_grad()
def find_mistakes(finder: Finder, scenes: Sequence[Scene]) -> list[tuple[Scene, np.ndarray]]:
    mistakes = []
    for scene in scenes:
        pixels = torch.from_numpy(np.array(scene[0])).permute(2, 0, 1)[None] / 255
        out = finder(pixels[..., : pixels.shape[2] // 16 * 16, : pixels.shape[3] // 16 * 16])[0].T
        edges = ops.box_convert((out := out[out[:, 4] > 0.1])[:, :4], "cxcywh", "xyxy")
        wrong = (ops.box_iou(edges, torch.from_numpy(scene[1])) < 0.2).all(1)
        worst = ops.nms(edges[wrong], out[wrong, 4], 0.1)[:6]
        mistakes += [(scene, centre) for centre in out[wrong][worst, :2].numpy()]
    return mistakes


def split(folder: Path) -> tuple[list[LabelledScene], list[LabelledScene]]:
    """The scenes to learn from, and those held back."""
    scenes = read_box_labels(folder, print)
    return [each for n, each in enumerate(scenes) if n % HELD_BACK], scenes[::HELD_BACK]


def main(train: Path, steps: int = 4000) -> None:
    """Train the sign detector on a folder of labelled scenes."""
    random.seed(0)
    torch.manual_seed(0)
    scenes = [
        (Image.fromarray(read_scene(each.path)), corners(each.boxes)) for each in split(train)[0]
    ]
    finder, mistakes = Finder().to(memory_format=torch.channels_last), []
    optimiser = torch.optim.AdamW(finder.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=steps, pct_start=0.1
    )
    for step in range(1, steps + 1):
        images, targets = batch(scenes, mistakes)
        out = finder.train()(images.contiguous(memory_format=torch.channels_last)).mT
        scores, is_sign = out[..., 4], targets[..., 4]
        focal = (
            functional.binary_cross_entropy(scores, is_sign, reduction="none")
            * (scores - is_sign).abs()
        )
        edges = ops.box_convert(out[is_sign > 0][:, :4], "cxcywh", "xyxy")
        fit = ops.generalized_box_iou_loss(edges, targets[is_sign > 0][:, :4], "sum")
        optimiser.zero_grad()
        (loss := (focal.sum() + 2 * fit) / is_sign.sum().clamp(1)).backward()
        optimiser.step()
        schedule.step()
        if step in (steps // 3, 2 * steps // 3):
            mistakes += find_mistakes(finder.eval(), scenes)
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}, {len(mistakes)} mistakes", flush=True)
    sides = {2: 32 * torch.export.Dim("rows"), 3: 32 * torch.export.Dim("columns")}
    finder.to(memory_format=torch.contiguous_format)
    model = to_onnx(finder, {"images": torch.rand(1, 3, 128, 160)}, ["output0"], [sides])
    onnx.helper.set_model_props(model, {"names": "{0: 'sign'}"})
    onnx.save(model, FINDER)
