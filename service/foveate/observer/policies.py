"""Saccade policies other than the learned one: simple rivals, and users' own."""

import math
import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from foveate.arrays import Picture, Planes
from foveate.camera.superpixels import BLOCKS, CELL, grid
from foveate.errors import FoveateError, ModelError
from foveate.observer.networks import runtime
from foveate.observer.networks.models import Models, ModelSource, as_models
from foveate.observer.superpixel.canvas import Canvas, grow
from foveate.observer.superpixel.details import Worth
from foveate.options import CPU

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


def contrast(canvas: Canvas, side: int = CELL) -> Planes:
    """Rows × columns: 1 + how far the grey of each block of this side lies from its neighbours'."""
    grey = np.pad(canvas.at(side).mean(0), 1, "edge")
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


type PolicySource = Policy | str | os.PathLike[str]
"""A policy, an ONNX file, or the `module:name` of a policy."""


@dataclass(frozen=True)
class AgentPolicy:
    """An agent of `Saccade-v0` as a policy: details are worth more in the places it prefers.

    `logits` takes an observation of `size` × `size`, and gives a number for each action.
    """

    logits: Callable[[Picture], ArrayLike]
    size: int = 224
    models: ModelSource = None

    def __call__(self, canvas: Canvas) -> Worth:
        picture = Image.fromarray(as_models(self.models).picture(canvas))
        logits = np.asarray(self.logits(np.array(picture.resize((self.size,) * 2))), np.float32)
        side = math.isqrt(logits.size)
        if side**2 != logits.size or not side:
            raise ModelError(f"expected a logit for each place of a square grid, got {logits.size}")
        down, across = (np.arange(n) * side // n for n in grid(canvas.height, canvas.width))
        return by_interest(logits.reshape(side, side)[down[:, None], across])


def load_policy(source: PolicySource, provider: str = CPU) -> Policy:
    """The policy, behind a check that says what is wrong with an answer."""
    if callable(source):
        return _Checked(source, getattr(source, "__name__", type(source).__name__))
    if (name := os.fspath(source)).lower().endswith(".onnx"):
        return _Checked(_from_onnx(Path(name), provider), name)
    try:
        return _Checked(pkgutil.resolve_name(name), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ModelError(
            f"cannot load the policy {name!r} as module:name or an .onnx file: {error}"
        ) from error


@dataclass(frozen=True)
class _Checked:
    policy: Policy
    name: str

    def __call__(self, canvas: Canvas) -> Worth:
        try:
            worth = [np.asarray(planes, np.float32) for planes in self.policy(canvas)]
        except FoveateError:
            raise
        except Exception as error:
            raise ModelError(f"the policy {self.name} failed: {error!r}") from error
        expected = [(3, *grid(canvas.height, canvas.width, block)) for block in BLOCKS]
        if (found := [planes.shape for planes in worth]) != expected:
            raise ModelError(f"expected the policy {self.name} to give {expected}, got {found}")
        if any(np.isnan(planes).any() for planes in worth):
            raise ModelError(f"the policy {self.name} gave NaN as a worth")
        return worth


def _from_onnx(path: Path, provider: str) -> Policy:
    """A file with one input is an agent; ours take a canvas and its depth."""
    inputs = runtime.session(path, provider).get_inputs()
    if len(inputs) != 1:
        return partial(Models(provider=provider).worth, path=path)
    match inputs[0].shape:
        case [_, side, _, 3]:
            size = side if isinstance(side, int) else AgentPolicy.size
            return AgentPolicy(partial(_run_agent, path, provider), size, as_models(None, provider))
    raise ModelError(f"expected the agent {path} to take 1×H×W×3, got {inputs[0].shape}")


def _run_agent(path: Path, provider: str, observation: Picture) -> ArrayLike:
    session = runtime.session(path, provider)
    (taken,) = session.get_inputs()
    feed = observation[None].astype(np.uint8 if taken.type == "tensor(uint8)" else np.float32)
    return np.asarray(session.run(None, {taken.name: feed})[0])
