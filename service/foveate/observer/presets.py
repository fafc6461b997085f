"""Presets: the named ways of looking, ours and those that users register."""

from collections.abc import Callable
from dataclasses import dataclass

from foveate.camera.superpixels import grid
from foveate.errors import OptionError
from foveate.observer.plain import EvenGaze, SmoothGaze
from foveate.observer.protocol import Gaze, ObserverConfig
from foveate.observer.saccadic.gaze import Saccadic
from foveate.observer.superpixel.gaze import SuperpixelGaze
from foveate.observer.video.gaze import VideoGaze
from foveate.options import Options, check_choice
from foveate.plugins import load_installed_plugins, load_plugin


@dataclass(frozen=True)
class Preset:
    """`gaze` makes a gaze for each frame, and `budget` holds where a run names none."""

    gaze: Callable[[ObserverConfig], Gaze]
    budget: float = 0.1


type PresetSource = str | Preset | Saccadic
"""A preset, its name, or `module:name`, which first imports the module that registers it."""


def _default(config: ObserverConfig) -> Gaze:
    """Foveate, unless the budget buys every pixel, or not even one sample a cell."""
    rows, columns = grid(config.height, config.width)
    if not rows * columns <= config.allowance < config.height * config.width:
        return EvenGaze(config)
    return VideoGaze(config) if config.video else SuperpixelGaze(config)


SACCADIC = {
    "saccadic-4x4": Saccadic(grid=4, glimpses=5),
    "saccadic-7x7": Saccadic(grid=7, glimpses=7),
}

PRESETS: dict[str, Preset | Saccadic] = {
    "default": Preset(_default),
    "uniform": Preset(EvenGaze),
    "smooth": Preset(SmoothGaze, 0.118),  # the cost of the paper's fovea on its scene
    **SACCADIC,
}
BUILT_IN = frozenset(PRESETS)


def register_preset(name: str, gaze: Callable[[ObserverConfig], Gaze], budget: float = 0.1) -> None:
    """Make a preset known by name in every interface. A name of your own may be given again."""
    if name in BUILT_IN or ":" in name:
        raise OptionError(f"a preset's name must be new and hold no colon, got {name!r}")
    PRESETS[name] = Preset(gaze, Options(budget).budget or Preset.budget)


def preset_names() -> list[str]:
    load_installed_plugins()
    return list(PRESETS)


def find_preset(source: PresetSource) -> Preset | Saccadic:
    if isinstance(source, Preset | Saccadic):
        return source
    module, _, name = str(source).rpartition(":")
    if module:
        load_plugin(module)
    if name not in PRESETS:
        check_choice("preset", name, preset_names())
    return PRESETS[name]
