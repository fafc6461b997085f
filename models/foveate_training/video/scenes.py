"""Endless video to train on: real clips, and photographs that move behind and before each other."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.light import Floats, to_bytes

FROM_CLIPS, FIXED = 0.45, 0.45
"""The share of episodes that show a clip, and the share of the others whose camera is fixed."""

type Moving = Callable[[int], tuple[Floats, Floats]]
"""For a frame's number, the x and the y at which each pixel lies on a layer."""


class Footage(NamedTuple):
    """Photographs, and runs of frames. There may be no runs."""

    photos: NDArray[np.uint8]
    runs: Sequence[NDArray[np.uint8]]


def scaled(random: Generator, low: float, high: float) -> float:
    """Each factor between the two is as likely as any other."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def scene(footage: Footage, side: int, random: Generator) -> Iterator[Picture]:
    """The square frames of one random scene."""
    if footage.runs and random.random() < FROM_CLIPS:
        return _clip(footage.runs[int(random.integers(len(footage.runs)))], side, random)
    return _collage(footage.photos, side, random)


def _clip(run: NDArray[np.uint8], side: int, random: Generator) -> Iterator[Picture]:
    """A part of the run, turned and tinted, which plays forwards and backwards in turn."""
    span = min(round(side * scaled(random, 0.8, 2.4)), *run.shape[1:3])
    span = side if random.random() < 0.5 else span
    y, x = (random.integers(n - span + 1) for n in run.shape[1:3])
    part = np.rot90(run[:, y : y + span, x : x + span], random.integers(4), (1, 2))
    part, last = part[:, :, :: random.choice((1, -1))], len(run) - 1
    mixing = _tint(random)[random.permutation(3) if random.random() < 0.5 else slice(3)]
    how = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
    for n in count(int(random.integers(2 * last)), int(random.choice((1, 1, 1, 2)))):
        frame = cv2.resize(part[abs(n % (2 * last) - last)], (side, side), interpolation=how)
        yield np.asarray(cv2.transform(frame, mixing))


def _collage(photos: NDArray[np.uint8], side: int, random: Generator) -> Iterator[Picture]:
    """A background, up to three things that pass before it, and the grain that footage has."""
    speed = 0 if random.random() < FIXED else scaled(random, 0.25, 16)
    background, behind = _texture(photos, random), _moving(side, speed, random, crossing=False)
    things = [_thing(photos, side, random) for _ in range(random.binomial(3, 0.5))]
    grain, blotchy = max(random.uniform(-1, 1.5), 0), random.uniform(0, 1.5)
    flicker, rate = max(random.uniform(-0.02, 0.02), 0), random.random()
    for n in count():
        picture = background(*behind(n))
        for thing in things:
            picture = thing(picture, n)
        if grain:
            blotches = cv2.resize(
                random.standard_normal((side // 4,) * 2, np.float32), (side, side)
            )
            noise = grain * (random.standard_normal((side, side), np.float32) + blotchy * blotches)
            picture += cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB)
        yield to_bytes(picture * (1 + flicker * math.sin(rate * n)))


def _thing(
    photos: NDArray[np.uint8], side: int, random: Generator
) -> Callable[[Floats, int], Floats]:
    """It draws a piece of a photograph with a bumpy outline, which bends as it crosses."""
    texture = _texture(photos, random)
    moving = _moving(side, scaled(random, 0.25, 12), random, crossing=True)
    wide, tall, edge = scaled(random, 6, 70), scaled(random, 14, 80), random.uniform(0.4, 1.2)
    bend, bumps, slant = max(random.uniform(-2, 5), 0), random.uniform(0.03, 0.3), random.normal()
    wave, rate = random.uniform(0.03, 0.2), random.uniform(0.1, 1)

    def draw(picture: Floats, n: int) -> Floats:
        x, y = moving(n)
        x, y = x + bend * np.sin(wave * y + rate * n), y + bend / 2 * np.sin(wave * x - rate * n)
        within = 1 + 0.25 * np.sin(bumps * (x + slant * y))
        within -= np.sqrt(np.square(x / wide) + np.square(y / tall))
        cover = (within * (min(wide, tall) * edge) + 0.5).clip(0, 1)
        if not cover.any():
            return picture
        return np.asarray(cv2.blendLinear(texture(x, y), picture, cover, 1 - cover))

    return draw


def _moving(side: int, speed: float, random: Generator, crossing: bool) -> Moving:
    """A layer that swings, shakes, turns and zooms, and may start late and stop."""

    def swing(slowest: float, fastest: float) -> Callable[[float], float]:
        rate, phase = scaled(random, slowest, fastest), random.uniform(0, math.tau)
        return lambda time: speed / rate * math.sin(rate * time + phase)

    def shift() -> Callable[[float], float]:
        slow, shake, lap = swing(0.02, 0.2), swing(0.5, 2.5), 1.6 * side
        pace, start = speed * random.uniform(-1, 1), random.uniform(0, lap)
        if crossing:
            return lambda time: (start + pace * time + 0.3 * slow(time)) % lap - lap / 2
        return lambda time: slow(time) + 0.15 * shake(time)

    across, down, turn, zoom = shift(), shift(), swing(0.04, 0.3), swing(0.04, 0.3)
    start = max(random.uniform(-100, 25), 0)
    stop = start + random.uniform(10, 300)
    along = np.arange(side, dtype=np.float32) - side / 2

    def places(n: int) -> tuple[Floats, Floats]:
        time = min(max(n, start), stop)
        x, y = along + across(time), along[:, None] + down(time)
        angle, scale = turn(time) / 600, math.exp(zoom(time) / 600)
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        return x * cos - y * sin, x * sin + y * cos

    return places


def _texture(photos: NDArray[np.uint8], random: Generator) -> Callable[[Floats, Floats], Floats]:
    """A photograph, turned, tinted and enlarged, as a function of x and y from near its middle.

    It is first enlarged finely, so that its sharpness does not depend on where it is sampled.
    """
    photo = np.rot90(photos[random.integers(len(photos))], random.choice((0, 0, 0, 1, 3)))
    fine = cv2.resize(photo, None, fx=3, fy=3, interpolation=cv2.INTER_LANCZOS4)
    fine, step = cv2.transform(fine, _tint(random)), 3 / scaled(random, 1, 2.6)
    left, top = (len(fine) * random.uniform(0.35, 0.65, 2)).tolist()

    def colours(x: Floats, y: Floats) -> Floats:
        places = step * x + left, step * y + top
        found = cv2.remap(fine, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(found, np.float32)

    return colours


def _tint(random: Generator) -> Floats:
    gains = random.uniform(0.85, 1.15, 3) * random.uniform(0.65, 1.2)
    return np.diag(gains).astype(np.float32)
