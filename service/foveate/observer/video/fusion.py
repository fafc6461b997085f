"""Running the video network on one frame. docs/video.md gives the file's contract."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.camera.superpixels import CELL
from foveate.light import ToneCurve, to_bytes
from foveate.observer.networks.models import OPERATIONS, VIDEO
from foveate.observer.networks.tiles import STRIDE, Stacks, tiled
from foveate.observer.protocol import ObserverConfig
from foveate.observer.video.planning import Depth, Worth
from foveate.observer.video.readings import Reading

STEPS = 4095
"""The network gives the square root of light in this many steps."""
TILES, HALO = range(80, 177), 8
"""In cells. A frame that is larger than the smallest tile is split, so that cores can share it.
Across the edge of a tile, motion is followed as far as the halo."""
MEMORY = ("last", "background", "cells")


class Fused(NamedTuple):
    picture: Picture
    worth: Worth
    memory: Stacks


def fuse(
    reading: Reading, memory: Stacks, grey: bool, pending: Depth, config: ObserverConfig
) -> Fused:
    """`memory` is the last frame's, or empty. `grey` samples sum a Bayer filter's colours."""
    models, (_, rows, columns) = config.models, reading.depth.shape
    session = models.open(VIDEO)
    size = down, across = [max(count + -count % STRIDE, 2 * STRIDE) for count in (rows, columns)]
    samples = _padded(reading.samples, down * CELL, across * CELL)
    depths = _padded(np.concatenate((reading.depth, pending)), *size).astype(np.float32)
    channels = {each.name: each.shape[1] for each in session.get_inputs()}["cells"]
    memory = memory or (*[np.zeros_like(samples)] * 2, np.zeros((channels, *size), np.float32))
    ahead = 1 + math.ceil(config.profile.latency)
    settings = np.array([*_noises(reading, config), grey, ahead], np.float32).reshape(1, -1, 1, 1)

    def network(tile: Stacks) -> Stacks:
        names = ("samples", "depths", *MEMORY)
        inputs = {name: stack[None] for name, stack in zip(names, tile, strict=True)}
        operations = OPERATIONS[VIDEO] * tile[0][0].size
        steps, *stacks = models.run(session, inputs | {"settings": settings}, operations)
        picture = _levels(reading.curve).take(steps[0], mode="wrap")  # the fastest mode
        return [np.moveaxis(picture, -1, 0), *(stack[0] for stack in stacks)]

    side = min(max(max(size) - 1, TILES[0]), TILES[-1])
    planes, worth, *memory = tiled(network, (samples, depths, *memory), down, across, side, HALO)
    picture = np.moveaxis(planes, 0, -1)[: config.height, : config.width]
    return Fused(picture, worth[:, :rows, :columns], memory)


def _padded(stack: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    margins = (0, 0), (0, rows - stack.shape[1]), (0, columns - stack.shape[2])
    return np.pad(stack, margins, "edge") if np.any(margins) else stack


def _noises(reading: Reading, config: ObserverConfig) -> tuple[float, float]:
    """The noise of one pixel, and that of any sample. Only noise from too little light averages."""
    noise = reading.noise / 255
    if not config.profile.signal(1):
        return 0, noise
    samples = np.exp2(reading.depth.sum(0))
    return noise * CELL / math.sqrt(np.square(samples).sum() / samples.sum()), 0


@cache
def _levels(curve: ToneCurve) -> NDArray[np.uint8]:
    return to_bytes(curve.encode(255 * np.linspace(0, 1, STEPS + 1, dtype=np.float32) ** 2))
