"""Saccade policies that need no training: the rivals of the learned one."""

from collections.abc import Callable

import numpy as np

from foveate.arrays import Planes
from foveate.camera.patterns import BLOCKS, CELL
from foveate.observer.canvas import Canvas
from foveate.observer.details import Worth
from foveate.observer.pyramid import grow

type Policy = Callable[[Canvas], Worth]
"""From what has been seen, what each unread detail is worth."""

_PRIOR = np.array([[0, 0, -0.7], [-1, -1, -1.7], [-2.2, -2.2, -3]], np.float32)[..., None, None]
"""In photographs, finer blocks and diagonals hold less: the log size of each detail."""


def by_interest(interest: Planes) -> Worth:
    """The worth of every detail, from the log interest of each cell."""
    return [
        prior + grow(interest, CELL // block) for prior, block in zip(_PRIOR, BLOCKS, strict=True)
    ]


def centre(canvas: Canvas) -> Worth:
    """Look at the middle."""
    y, x = (np.linspace(-1, 1, n // 4, dtype=np.float32) for n in canvas.depth.shape[1:])
    return by_interest(-2 * (y[:, None] ** 2 + x**2))


def contrast(canvas: Canvas) -> Planes:
    """Rows × columns: 1 + how far each cell's grey lies from its neighbours'."""
    grey = np.pad(canvas.at(CELL).mean(0), 1, "edge")
    around = np.stack((grey[:-2, 1:-1], grey[2:, 1:-1], grey[1:-1, :-2], grey[1:-1, 2:]))
    return np.asarray(1 + np.abs(grey[1:-1, 1:-1] - around).mean(0))


def edges(canvas: Canvas) -> Worth:
    """Look where neighbouring cells differ."""
    return by_interest(np.log(contrast(canvas)))


def scattered(seed: int = 0) -> Policy:
    """Look at random patches of 32×32 pixels."""

    def policy(canvas: Canvas) -> Worth:
        rows, columns = (n // 4 for n in canvas.depth.shape[1:])
        draw = np.random.default_rng(seed).standard_normal((rows // 4 + 1, columns // 4 + 1))
        return by_interest(grow(0.7 * draw.astype(np.float32), 4)[:rows, :columns])

    return policy
