"""Running the video network on one frame."""

import math
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from foveate.camera.superpixels import CELL
from foveate.cores import on_free_cores
from foveate.light import Floats
from foveate.observer.networks.models import OPERATIONS, VIDEO, Models
from foveate.observer.video.layers import Cells
from foveate.observer.video.memory import CALM, Memory, Prior
from foveate.observer.video.motion import carried, length
from foveate.observer.video.planning import bands_read
from foveate.observer.video.readings import Reading
from foveate.profiles import Profile

CLUES = 16
STRIP, HALO = 4096, 3
"""The network runs on strips of about this many cells, with this many rows more on each side."""


class Inputs(NamedTuple):
    """The ONNX file's inputs, by name. Each is rows × columns × values, behind a batch of one."""

    grey: Floats
    colour: Floats
    state: Floats
    grey_surprise: Floats
    colour_surprise: Floats
    read: Floats
    free: Floats
    """1 for the bands that were not read, and that the network may change."""
    clues: Floats

    @classmethod
    def of(cls, prior: Prior, memory: Memory | None, reading: Reading, profile: Profile) -> Self:
        read, flow = bands_read(reading.depth), prior.motion.flow
        free = 1 - read
        if prior.motion.fixed:
            free[prior.calm & (prior.surprise.misfit < CALM**2)] = 0
        phase = flow - np.floor(flow)
        speed = np.log1p(np.abs(flow)) / 2
        planes = [
            np.minimum(noise := sample_noise(reading, profile), 1),
            np.log1p(noise),
            *np.moveaxis(4 * phase * (1 - phase), 2, 0),  # how much moving has blurred it
            *np.moveaxis(speed, 2, 0),
            np.log1p(4 * prior.motion.correction),
            np.log1p(length(flow - carried(memory.flow, flow))) if memory else 0,
            memory.rest if memory else 0,
            *(prior.seen, prior.stayed, prior.restored, prior.calm),
            *(prior.motion.fixed, reading.grey_only, memory is None),
        ]
        clues = np.empty((*flow.shape[:2], CLUES), np.float32)
        for n, plane in enumerate(planes):
            clues[..., n] = plane
        return cls(*prior.cells, *prior.surprise, read, free, clues)


def noises(reading: Reading, profile: Profile) -> tuple[float, float]:
    """The noise of one pixel, and that of any sample. Only noise from too little light averages."""
    if not profile.signal(1):
        return 0, reading.noise
    samples = np.exp2(reading.depth.sum(0), dtype=np.float64)
    return reading.noise * CELL / math.sqrt(np.square(samples).sum() / samples.sum()), 0


def sample_noise(reading: Reading, profile: Profile) -> Floats:
    """The noise of each cell's samples, in grey levels."""
    of_pixel, of_sample = noises(reading, profile)
    samples = np.exp2(reading.depth[0] + reading.depth[1], dtype=np.float32)
    return np.asarray(np.sqrt(samples * (of_pixel / CELL) ** 2 + of_sample**2))


def fuse(inputs: Inputs, models: Models) -> tuple[Cells, Floats]:
    """The file's outputs: new cells, and what `worth_of` takes. Threads change neither."""
    session, (rows, columns, _) = models.open(VIDEO), inputs.grey.shape
    count = min(-(-rows * columns // STRIP), max(rows // (8 * HALO), 1))

    def run(span: tuple[int, int]) -> list[Floats]:
        start, stop = span
        seen = slice(max(start - HALO, 0), stop + HALO)
        feed = {name: each[None, seen] for name, each in inputs._asdict().items()}
        outputs = models.run(session, feed, OPERATIONS[VIDEO] * feed["grey"].size)
        return [each[0, start - seen.start : stop - seen.start] for each in outputs]

    spans = list(pairwise(rows * n // count for n in range(count + 1)))
    with closing(on_free_cores(run, spans)) as strips:
        grey, colour, state, forecast = map(np.concatenate, zip(*strips, strict=True))
    return Cells(grey, colour, state), forecast
