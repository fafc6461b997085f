"""Presets: the named ways of looking, ours and those that users register."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from foveate.camera.superpixels import grid
from foveate.errors import OptionError, check_choice
from foveate.observer.fixed_presets import BinnedGaze, EvenGaze, SmoothGaze
from foveate.observer.networks.models import SIGNS, WINDOWS
from foveate.observer.protocol import Gaze, ObserverConfig
from foveate.observer.saccadic.gaze import Saccadic
from foveate.observer.superpixel.bayer import BayerGaze
from foveate.observer.superpixel.gaze import SuperpixelGaze, finest_bin
from foveate.observer.video import planning
from foveate.observer.windows.finders import Contrast, Trained
from foveate.observer.windows.video import windows_gaze
from foveate.options import DEFAULTS, Options
from foveate.plugins import load_installed_plugins, load_plugin
from foveate.profiles import Profile

WINDOWS_BUDGET = 0.02


def _reads_single_pixels(profile: Profile) -> bool:
    """Whether the camera reads any pixels that it is asked for, each in all the colours it has."""
    return profile.colour_filter != "bayer" and not profile.windows and profile.has_bin(1)


@dataclass(frozen=True)
class Preset:
    """`gaze` makes a gaze for each frame, and `budget` is the default budget.

    `runs_on` says whether a physical camera can read what the gaze asks for.
    """

    gaze: Callable[[ObserverConfig], Gaze]
    budget: float = 0.1
    runs_on: Callable[[Profile], bool] = _reads_single_pixels


type PresetSource = str | Preset | Saccadic
"""A preset, its name, or `module:name`, which first imports the module that registers it."""


def _default(config: ObserverConfig) -> Gaze:
    """Foveate, unless the budget buys every pixel or too few, or more exposures would not pay."""
    rows, columns = grid(config.height, config.width)
    if not rows * columns <= config.allowance < config.height * config.width:
        return EvenGaze(config)
    if config.video and not config.options.policy and planning.runs_on(config):
        from foveate.observer.video.gaze import VideoGaze  # OpenCV is slow to import

        return VideoGaze(config)
    if not (finest := finest_bin(config)):
        return BinnedGaze(config)
    if config.profile.colour_filter == "bayer":
        return BayerGaze(config, finest)
    return SuperpixelGaze(config, finest)


def _has_superpixels(profile: Profile) -> bool:
    return not profile.windows and profile.has_bin(8) and profile.has_bin(4)


def _windows(config: ObserverConfig) -> Gaze:
    trained = WINDOWS in config.models.manifest
    return windows_gaze(config, Trained(config.models, WINDOWS) if trained else Contrast())


def _signs(config: ObserverConfig) -> Gaze:
    return windows_gaze(config, Trained(config.models, SIGNS))


def _exposes_twice(profile: Profile) -> bool:
    return profile.exposures != 1


def _from_style(style: Saccadic) -> Preset:
    def runs_on(profile: Profile) -> bool:
        return _reads_single_pixels(profile) and style.glimpses <= (profile.exposures or math.inf)

    return Preset(style.gaze, style.budget, runs_on)


SACCADIC = {
    "saccadic-4x4": Saccadic(grid=4, glimpses=5),
    "saccadic-7x7": Saccadic(grid=7, glimpses=7),
}

PRESETS = {
    "default": Preset(_default, runs_on=_has_superpixels),
    "binned": Preset(BinnedGaze, runs_on=lambda _: True),
    "uniform": Preset(EvenGaze, runs_on=lambda _: True),
    WINDOWS: Preset(_windows, WINDOWS_BUDGET, _exposes_twice),
    SIGNS: Preset(_signs, WINDOWS_BUDGET, _exposes_twice),
    "smooth": Preset(SmoothGaze, 0.118),  # the cost of the paper's fovea on its scene
    **{name: _from_style(style) for name, style in SACCADIC.items()},
}
BUILT_IN = frozenset(PRESETS)


def register_preset(
    name: str,
    gaze: Callable[[ObserverConfig], Gaze],
    budget: float = 0.1,
    runs_on: Callable[[Profile], bool] = _reads_single_pixels,
) -> None:
    """Make a preset known by name in every interface. A name of your own may be given again."""
    if name in BUILT_IN or ":" in name:
        raise OptionError(f"a preset's name must be new and hold no colon, got {name!r}")
    PRESETS[name] = Preset(gaze, Options(budget).budget or Preset.budget, runs_on)


def preset_names() -> list[str]:
    load_installed_plugins()
    return list(PRESETS)


def find_preset(source: PresetSource, profile: Profile = DEFAULTS.camera) -> Preset:
    """The preset, if this camera can run it."""
    preset = _from_style(source) if isinstance(source, Saccadic) else source
    if not (preset := preset if isinstance(preset, Preset) else _named(preset)).runs_on(profile):
        able = ", ".join(name for name in preset_names() if PRESETS[name].runs_on(profile))
        raise OptionError(
            f"the camera {profile.name} cannot run the preset {source}; it can run {able}"
        )
    return preset


def _named(source: str) -> Preset:
    module, _, name = str(source).rpartition(":")
    if module:
        load_plugin(module)
    if name not in PRESETS:
        check_choice("preset", name, [*preset_names(), "MODULE:NAME"])
    return PRESETS[name]
