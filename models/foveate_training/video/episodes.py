"""Episodes to learn from. The product's own camera, memory and planner run round the network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from foveate.arrays import Mask, Picture
from foveate.camera.camera import Camera
from foveate.light import SRGB, Floats
from foveate.observer.networks.models import Models
from foveate.observer.protocol import ObserverConfig
from foveate.observer.video.fusion import Inputs
from foveate.observer.video.layers import Cells, Layers, split
from foveate.observer.video.memory import Memory, recall, remember
from foveate.observer.video.motion import Flow, inside, moved, sources
from foveate.observer.video.planning import BANDS_READ, Schedule
from foveate.observer.video.readings import read
from foveate.observer.video.worth import worth_of
from foveate.options import Options
from foveate.profiles import Profile
from foveate_training.video.network import Outputs, VideoNet
from foveate_training.video.scenes import Footage, scaled, scene

SIDE = 192
LENGTHS, CUT = (8, 160), 1 / 200
"""The fewest and the most frames in an episode, and the chance at each of a cut to a new scene."""


class Example(NamedTuple):
    """A frame's inputs and its true cells, and what the next frame showed of the forecast."""

    inputs: list[Tensor]
    truth: list[Tensor]
    sources: Tensor
    """Where the planner expected each cell of the next frame to come from, from −1 to 1."""
    seen: Tensor
    errors: Tensor
    """By band, in the next frame: the squared error if only the cells' means are read, the square
    of this frame's error, and the product of the two errors."""


class _Frame(NamedTuple):
    inputs: list[Tensor]
    truth: list[Tensor]
    error: Layers
    flow: Flow


def episodes(network: VideoNet, footage: Footage, random: Generator) -> Iterator[Example]:
    """The frames of one episode after another, for ever."""
    while True:
        yield from _episode(network, footage, random)


def products(network: VideoNet, first: list[Tensor], second: list[Tensor]) -> Tensor:
    """For each band, the mean product of two pictures' coefficients, in grey levels."""
    grey, colour = (
        layer.by_band(layer.analysed(a) * layer.analysed(b))
        for layer, a, b in zip((network.grey, network.colour), first, second, strict=True)
    )
    total: Tensor = grey + colour
    return total


@torch.no_grad()
def _episode(network: VideoNet, footage: Footage, random: Generator) -> Iterator[Example]:
    options, frames = _random_options(random), scene(footage, SIDE, random)
    config = ObserverConfig(SIDE, SIDE, int((options.budget or 0) * SIDE**2), options, Models())
    camera, schedule = Camera(frame := next(frames), options=options), Schedule.first(config)
    memory: Memory | None = None
    last: _Frame | None = None
    for _ in range(round(scaled(random, *LENGTHS))):
        plan = schedule.plans[0]
        glimpse = camera.read(replace(plan.readout, colours=plan.colours)).in_rgb()
        prior = recall(memory, reading := read([glimpse], config))
        inputs = Inputs.of(prior, memory, reading, config.profile)
        both = network(*map(_batch, inputs, _means_only(inputs, prior.calm), strict=True))
        outputs, coarse = (Outputs(*(each[n : n + 1] for each in both)) for n in range(2))
        truth = _true_cells(frame)
        if last:
            yield _example(network, last, _less(truth, coarse), prior.motion.flow)

        grey, colour, state, forecast = (np.ascontiguousarray(each[0].numpy()) for each in outputs)
        memory = remember(memory, prior, Cells(grey, colour, state))
        worth = worth_of(forecast, memory, reading, schedule.pending, config.profile)
        jitter = np.exp(random.uniform(0, 0.4) * random.standard_normal(worth.shape, np.float32))
        schedule = schedule.advanced(worth * jitter)
        grey, colour = (each[0].numpy() for each in _less(truth, outputs))
        error = Layers.of(Cells(grey, colour, state))
        last = _Frame([_batch(each) for each in inputs], truth, error, memory.flow)
        if random.random() < CUT:
            frames, last = scene(footage, SIDE, random), None
        camera.advance(frame := next(frames))


def _random_options(random: Generator) -> Options:
    usual, bayer, noise = random.random() < 0.8, random.random() < 0.1, random.random()
    budget = scaled(random, 0.028, 0.09) if usual else scaled(random, 0.018, 0.7)
    profile = Profile(colour_filter="bayer" if bayer else "rgb")
    if noise < 0.14:
        profile = replace(profile, electrons=scaled(random, 10, 3000), read_noise=2)
    return Options(
        max(budget, 0.048) if bayer else budget,
        seed=int(random.integers(2**31)),
        noise=scaled(random, 0.5, 10) if noise > 0.95 else 0,
        profile=profile,
    )


def _means_only(inputs: Inputs, calm: Mask) -> Inputs:
    """The inputs, had every cell been read as one sample."""
    means = np.broadcast_to(BANDS_READ[0, 0], inputs.read.shape)
    grey, colour = np.zeros_like(inputs.grey_surprise), np.zeros_like(inputs.colour_surprise)
    grey[..., 0], step = inputs.grey_surprise[..., 0], colour.shape[2] // 3
    colour[..., ::step] = inputs.colour_surprise[..., ::step]
    free = (1 - means) * ~calm[..., None]
    return inputs._replace(grey_surprise=grey, colour_surprise=colour, read=means, free=free)


def _true_cells(frame: Picture) -> list[Tensor]:
    grey, colour = split(SRGB.decode(frame) / 255)
    layers = Layers(grey, np.asarray(cv2.resize(colour, None, fx=0.5, fy=0.5)))
    return [_batch(each) for each in layers.cells(grey)[:2]]


def _example(network: VideoNet, last: _Frame, now: list[Tensor], flow: Flow) -> Example:
    before = [_batch(each) for each in moved(last.error, flow).cells(flow)[:2]]
    errors = [products(network, *pair) for pair in ((now, now), (before, before), (now, before))]
    places = (2 * sources(last.flow) + 1) / len(flow) - 1
    seen = _batch(inside(last.flow))[..., None]
    return Example(last.inputs, last.truth, _batch(places), seen, torch.cat(errors, -1))


def _less(truth: list[Tensor], outputs: Outputs) -> list[Tensor]:
    return [true - found for true, found in zip(truth, outputs[:2], strict=True)]


def _batch(*arrays: Floats) -> Tensor:
    return torch.from_numpy(np.stack(arrays, dtype=np.float32))
