"""Sentinels: a few single pixels that check the first look.

A thin line or a fine texture can move within a cell and leave its mean alone. So on each frame the
diagonals of some detailed cells that look still are read again. If they have moved, the camera has.
"""

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Planes, Samples
from foveate.camera.superpixels import CELL, Superpixel
from foveate.observer.regions import best

PATTERN = tuple(Superpixel(n, n, 1, 1) for n in range(CELL))
SHARE, MOST = 0.05, 48
"""They take this share of a frame's allowance, and there are at most MOST."""
FLICKER, TOLERANCE = 3.0, 0.03
"""A sentinel has moved when change² > FLICKER² + TOLERANCE × its variance, in grey levels."""
QUORUM = 0.25
"""The share that must have moved: an object may well be moving under a few."""


class Sentinels:
    def __init__(self, shape: tuple[int, int], allowance: int, seed: int) -> None:
        self._count = min(int(SHARE * allowance / len(PATTERN)), MOST)
        self._random = np.random.default_rng(seed)
        self._known: Mask = np.zeros(shape, bool)
        self._diagonals = np.zeros((*shape, len(PATTERN), 3), np.float32)
        self._detail = np.zeros(shape, np.float32)

    def choose(self, still: Mask, contrast: Planes, allowance: int) -> Mask:
        """Half of them read known diagonals again, in cells that look still. The rest are new."""
        count = min(self._count, allowance // len(PATTERN))
        draws = self._random.random(contrast.shape, np.float32)
        known = best(draws * self._detail, self._known & still, (count + 1) // 2)
        return known | best(draws * contrast, ~known, count - int(known.sum()))

    def moved(self, read: Mask, samples: Samples, still: Mask, noise: float) -> bool:
        """Take in their samples. A diagonal keeps its first reading, so that slow drift adds up."""
        self._known &= still
        now, old = samples.reshape(-1, len(PATTERN), 3), self._known[read]
        change = np.square(now - self._diagonals[read]).mean((1, 2))
        alarms = (change > 2 * noise**2 + FLICKER**2 + TOLERANCE * self._detail[read])[old]
        if moved := bool(alarms.sum() > QUORUM * len(alarms)):
            self._known[:] = False
        self._store(read & ~self._known, now[~self._known[read]])
        return moved

    def learn(self, read: Mask, samples: Samples) -> None:
        """Keep the diagonals of cells that were read whole."""
        self._store(read, samples.reshape(-1, CELL * CELL, 3)[:, :: CELL + 1])

    def _store(self, where: Mask, diagonals: NDArray[np.uint8]) -> None:
        self._diagonals[where], self._detail[where] = diagonals, diagonals.var(1).mean(1)
        self._known |= where
