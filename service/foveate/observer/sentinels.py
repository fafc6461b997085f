"""Sentinels: a few single pixels that check the first look.

A thin line or a fine texture can move within a cell and leave its mean alone. So on each frame the
diagonals of some detailed cells that look still are read again. If they have moved, the camera has.
"""

import numpy as np

from foveate.arrays import Mask, Planes, Samples
from foveate.camera.patterns import CELL, Superpixel
from foveate.observer.regions import best

PATTERN = tuple(Superpixel(n, n, 1, 1) for n in range(CELL))
SHARE, MOST = 0.05, 48
"""They take this share of a frame's allowance, up to so many sentinels."""
FLICKER, TOLERANCE = 3.0, 0.03
"""A sentinel has moved when its squared change passes that of FLICKER grey levels by this share of
its own variance."""
QUORUM = 0.25
"""The share that must have moved: something may well be stirring under a few."""


class Sentinels:
    def __init__(self, shape: tuple[int, int], allowance: int, seed: int) -> None:
        self._count = min(int(SHARE * allowance / len(PATTERN)), MOST)
        self._random = np.random.default_rng(seed)
        self._posted: Mask = np.zeros(shape, bool)
        self._pixels = np.zeros((*shape, len(PATTERN), 3), np.float32)

    def choose(self, still: Mask, contrast: Planes) -> Mask:
        """The more detailed half of those to compare, and new ones by contrast and luck."""
        promise = contrast * self._random.random(contrast.shape, np.float32)
        comparable = self._posted & still
        detail = np.zeros_like(promise)
        detail[comparable] = self._pixels[comparable].var(1).sum(1)
        kept = best(detail, comparable, (self._count + 1) // 2)
        return kept | best(promise, ~kept, self._count - int(kept.sum()))

    def moved(self, read: Mask, samples: Samples, still: Mask, noise: float) -> bool:
        """Take in their samples. An old one keeps its first reading, so that slow drift adds up."""
        now, then = samples.reshape(-1, len(PATTERN), 3).astype(np.float32), self._pixels[read]
        old = (self._posted & still)[read]
        change, detail = np.square(now - then)[old].mean((1, 2)), then[old].var(1).mean(1)
        alarms = change > 2 * noise**2 + FLICKER**2 + TOLERANCE * detail
        moved = bool(alarms.sum() > QUORUM * len(alarms))
        self._pixels[read] = now if moved else np.where(old[:, None, None], then, now)
        self._posted = read
        return moved
