"""Random crops of overviews, with the maps that the window policy should give for them."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from foveate.arrays import Picture
from foveate.light import LUMINANCE, SRGB, Floats, bayer_channels, demosaic
from foveate.observer.windows.finders import STRIDE
from foveate.tasks.boxes import Corners

CROP = 40
"""The side of an example, in samples. It is made at twice that, and then binned in light."""
SCALES = (0.75, 1.4)
"""The bins of examples, as multiples of the overview's."""
ON_TARGET, ON_MISTAKE = 0.4, 0.3
"""The shares of crops that are placed round a target, and where the policy saw a false one."""
MISTAKES = 1000
PASTED = 0.4
"""The mean number of targets that are pasted into a crop from other scenes."""
GREY, MOSAIC, NOISY = 0.05, 0.1, 0.15
"""The shares of examples from a monochrome sensor, from a Bayer one, and with noise."""

_Y, _X = (np.mgrid[: CROP // STRIDE, : CROP // STRIDE].astype(np.float32) + 0.5) * STRIDE


class Shrunk(NamedTuple):
    """A scene that was shrunk to save memory, with its boxes in its new pixels."""

    image: Image.Image
    targets: Corners
    ignored: Corners


class Examples:
    """`side` is the overview's bin, in the pixels of these shrunk scenes."""

    def __init__(self, scenes: Sequence[Shrunk], side: float) -> None:
        self._scenes, self._side = scenes, side
        self._targets = [(scene, box) for scene in scenes for box in scene.targets]
        self._places: list[tuple[Shrunk, Corners]] = []
        self._mistakes = deque(self._targets[:1], MISTAKES)

    def batch(self, count: int) -> tuple[Floats, Floats]:
        """N×H×W×3 grey levels, and N×6 maps: where the loss counts, then the network's planes."""
        self._random = np.random.default_rng(int(torch.randint(2**62, ())))  # the trainer seeds it
        self._places.clear()
        pictures, maps = zip(*(self._example() for _ in range(count)), strict=True)
        light = SRGB.decode(np.stack(pictures))
        light = light[:, ::2] + light[:, 1::2]
        light = (light[:, :, ::2] + light[:, :, 1::2]) / 4
        return np.stack([self._sensed(each) for each in light]), np.stack(maps)

    def mistaken(self, examples: Iterable[int]) -> None:
        """Come back to these examples of the last batch, in which something misled the policy."""
        self._mistakes += (self._places[n] for n in examples)

    def _example(self) -> tuple[Picture, Floats]:
        random = self._random
        span = CROP * self._bins()
        if (kind := random.random()) < ON_TARGET:
            scene, box = self._any_target()
            corner = (box[:2] + box[2:]) / 2 - span * random.uniform(0.05, 0.95, 2)
        elif kind < ON_TARGET + ON_MISTAKE:
            scene, box = self._mistakes[random.integers(len(self._mistakes))]
            corner = (box[:2] + box[2:]) / 2 - span * random.uniform(0.35, 0.65, 2)
        else:
            scene = self._scenes[int(random.integers(len(self._scenes)))]
            corner = random.random(2) * scene.image.size - span / 2
        corner = corner.clip(0, np.maximum(scene.image.size - span, 0))
        self._places.append((scene, edges := np.r_[corner, corner + span]))
        image = _cut(scene.image, edges, (2 * CROP, 2 * CROP))
        targets, ignored = (
            (boxes - np.tile(corner, 2)) * CROP / np.tile(span, 2) for boxes in scene[1:]
        )
        for _ in range(random.poisson(PASTED)):
            targets = self._paste(image, targets)
        picture, maps = np.asarray(image), _maps(targets, ignored)
        if random.random() < 0.5:
            picture, maps = picture[:, ::-1], maps[..., ::-1]
            maps[2] *= -1
        return picture, maps

    def _bins(self) -> Corners:
        """A random width and height for a sample."""
        scale = self._random.uniform(*np.log(SCALES))
        return np.asarray(self._side * np.exp(scale + self._random.normal(0, 0.05, 2)))

    def _any_target(self) -> tuple[Shrunk, Corners]:
        return self._targets[self._random.integers(len(self._targets))]

    def _paste(self, image: Image.Image, targets: Corners) -> Corners:
        """Blend in another target with some of its surroundings, unless it would hide one."""
        (scene, box), bins = self._any_target(), self._bins()
        sides = box[2:] - box[:2]
        margin = np.maximum(sides.min() * self._random.uniform(0.1, 0.8), bins / 2)
        size = np.ceil(2 * (sides + 2 * margin) / bins).astype(int)
        if size.max() >= 2 * CROP:
            return targets
        at = self._random.integers(2 * CROP - size)
        if ((at / 2 < targets[:, 2:]) & (targets[:, :2] < (at + size) / 2)).all(1).any():
            return targets
        patch = _cut(scene.image, box + np.r_[-margin, margin], size)
        fade = margin / (sides + 2 * margin) * size
        across, down = (
            (np.minimum(np.arange(n) + 0.5, n - np.arange(n) - 0.5) / width).clip(0, 1)
            for n, width in zip(size, fade, strict=True)
        )
        mask = Image.fromarray((255 * down[:, None] * across).astype(np.uint8))
        image.paste(patch, tuple(at.tolist()), mask)
        return np.vstack([targets, np.r_[at + fade, at + size - fade] / 2])

    def _sensed(self, light: Floats) -> Floats:
        """Grey levels as some camera might give them, in some light."""
        random = self._random
        gains = np.exp(random.normal(0, 0.4) + random.normal(0, 0.06, 3)).astype(np.float32)
        light, kind = light * gains, random.random()
        if kind < GREY:
            light = (light @ LUMINANCE)[..., None].repeat(3, 2)
        levels = 255 * (SRGB.encode(light) / 255) ** np.float32(np.exp(random.normal(0, 0.15)))
        if random.random() < NOISY:
            levels += random.uniform(0, 3) * random.standard_normal(levels.shape, np.float32)
        if kind > 1 - MOSAIC:
            channels = bayer_channels(CROP, CROP)[..., None]
            levels = demosaic(np.take_along_axis(levels, channels, 2)[..., 0])
        return levels.round().clip(0, 255)


def _cut(image: Image.Image, edges: Corners, size: Sequence[int] | Corners) -> Image.Image:
    """A part of the image at another size. It is black beyond the image's edges."""
    start, end = np.floor(edges[:2]), np.ceil(edges[2:])
    part = image.crop(tuple(np.r_[start, end].tolist()))
    box = tuple((edges - np.tile(start, 2)).tolist())
    return part.resize((int(size[0]), int(size[1])), Image.Resampling.HAMMING, box)


def _maps(targets: Corners, ignored: Corners) -> Floats:
    maps = np.zeros((6, *_X.shape), np.float32)
    maps[0] = 1
    for left, top, right, bottom in ignored.tolist():
        maps[0] *= (left - 1 > _X) | (right + 1 < _X) | (top - 1 > _Y) | (bottom + 1 < _Y)
    for left, top, right, bottom in targets.tolist():
        if right < 0 or bottom < 0 or left > CROP or top > CROP:
            continue
        width, height, x, y = right - left, bottom - top, (left + right) / 2, (top + bottom) / 2
        distances = ((_X - x) / max(1.2, width / 4)) ** 2 + ((_Y - y) / max(1.2, height / 4)) ** 2
        # The nearest place gets a chance of 1, wherever the centre falls between places.
        heat = np.exp((min(distances.min(), 1.5) - distances) / 2)
        planes = np.broadcast_arrays(heat, x - _X, y - _Y, np.log(width), np.log(height))
        np.copyto(maps[1:], planes, where=heat > maps[1])
    return maps
