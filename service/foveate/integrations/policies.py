"""Users' own saccade policies: Python objects, ONNX files, and agents of `Saccade-v0`."""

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

from foveate.arrays import Picture
from foveate.camera.patterns import BLOCKS
from foveate.camera.superpixels import grid
from foveate.errors import FoveateError, ModelError
from foveate.observer import runtime
from foveate.observer.canvas import Canvas
from foveate.observer.details import Worth
from foveate.observer.models import ModelSource, OnnxPolicy, as_models
from foveate.observer.policies import Policy, by_interest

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


def load_policy(source: PolicySource, provider: str = runtime.CPU) -> Policy:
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
        return OnnxPolicy(path, provider)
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
