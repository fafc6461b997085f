"""Presets: the named ways of looking."""

from collections.abc import Callable
from dataclasses import dataclass

from foveate.camera.superpixels import grid
from foveate.errors import OptionError
from foveate.observer.even import EvenGaze
from foveate.observer.foveated import FoveatedGaze
from foveate.observer.gaze import Brief, Gaze
from foveate.observer.smooth import SmoothGaze


@dataclass(frozen=True)
class Preset:
    budget: float
    gaze: Callable[[Brief], Gaze]


def _default(brief: Brief) -> Gaze:
    """Foveate, unless the budget buys every pixel, or not even one sample a cell."""
    rows, columns = grid(brief.height, brief.width)
    foveates = rows * columns <= brief.allowance < brief.height * brief.width
    return FoveatedGaze(brief) if foveates else EvenGaze(brief)


PRESETS = {
    "default": Preset(0.1, _default),
    "uniform": Preset(0.1, EvenGaze),
    "smooth": Preset(0.118, SmoothGaze),  # the cost of the paper's fovea on its scene
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise OptionError(f"unknown preset {name!r}; expected one of {', '.join(PRESETS)}")
    return PRESETS[name]
