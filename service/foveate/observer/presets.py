"""Presets: the named ways of looking."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from foveate.camera.superpixels import grid
from foveate.observer.even import EvenGaze
from foveate.observer.foveated import FoveatedGaze
from foveate.observer.gaze import Brief, Gaze
from foveate.observer.saccadic.gaze import Saccadic, SaccadicGaze
from foveate.observer.smooth import SmoothGaze
from foveate.options import check_choice


@dataclass(frozen=True)
class Preset:
    budget: float
    gaze: Callable[[Brief], Gaze]


def _default(brief: Brief) -> Gaze:
    """Foveate, unless the budget buys every pixel, or not even one sample a cell."""
    rows, columns = grid(brief.height, brief.width)
    foveates = rows * columns <= brief.allowance < brief.height * brief.width
    return FoveatedGaze(brief) if foveates else EvenGaze(brief)


def _saccadic(style: Saccadic, brief: Brief) -> Gaze:
    everything = brief.allowance == brief.height * brief.width
    return EvenGaze(brief) if everything else SaccadicGaze(brief, style)


def _from_style(style: Saccadic) -> Preset:
    return Preset(style.budget, partial(_saccadic, style))


SACCADIC = {
    "saccadic-4x4": Saccadic(grid=4, glimpses=5),
    "saccadic-7x7": Saccadic(grid=7, glimpses=7),
}

PRESETS = {
    "default": Preset(0.1, _default),
    "uniform": Preset(0.1, EvenGaze),
    "smooth": Preset(0.118, SmoothGaze),  # the cost of the paper's fovea on its scene
    **{name: _from_style(style) for name, style in SACCADIC.items()},
}


type PresetSource = str | Saccadic


def find_preset(name: PresetSource) -> Preset:
    if isinstance(name, Saccadic):
        return _from_style(name)
    check_choice("preset", name, PRESETS)
    return PRESETS[name]
