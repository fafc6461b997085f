"""Windows on video, from a camera whose readouts take effect some frames late.

The windows of a frame cannot wait for its overview. So they go round the targets of an earlier one,
each moved on at the speed that it had between that overview and the one before.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foveate.camera.windows import View
from foveate.light import Floats
from foveate.observer.protocol import ObserverConfig
from foveate.observer.windows.finders import Finder
from foveate.observer.windows.gaze import WindowsGaze
from foveate.observer.windows.planner import Target

REACH = 5
"""The fastest motion that is found, in samples of the overview a frame."""
SLACK, SWERVE = 0.25, 0.15
"""A window is widened, for each frame ahead, by this many samples and this share of the motion."""


@dataclass(frozen=True)
class Foresight:
    """A finder that looks only at the `overviews` of earlier frames, `ahead` or more back."""

    finder: Finder
    ahead: int
    overviews: tuple[View, ...] = ()

    def reserve(self, allowance: int) -> int:
        return self.finder.reserve(allowance)

    def targets(self, overview: View, noise: float, allowance: int) -> list[Target]:
        if len(self.overviews) < self.ahead:
            return []
        before, seen = self.overviews[0], self.overviews[-self.ahead]
        found = self.finder.targets(seen, noise, allowance)
        return [self._moved(target, before, seen) for target in found]

    def after(self, overview: View) -> Foresight:
        alike = [each for each in self.overviews if each.picture.shape == overview.picture.shape]
        return replace(self, overviews=(*alike[-self.ahead :], overview))

    def _moved(self, target: Target, before: View, seen: View) -> Target:
        side = seen.window.width / seen.picture.shape[1]
        x, y = (self.ahead * side * speed for speed in _velocity(target, before, seen, side))
        left, top, right, bottom, *rest = target
        margin = self.ahead * side * SLACK + SWERVE * math.hypot(x, y)
        return Target(left + x, top + y, right + x, bottom + y, *rest).widened(margin)


def _velocity(target: Target, before: View, seen: View, side: float) -> tuple[float, float]:
    """How far the target's samples have moved between two overviews, across and down."""
    rows, columns = (
        np.arange(math.floor(start / side), math.ceil(stop / side) + 1)
        for start, stop in ((target.top, target.bottom), (target.left, target.right))
    )

    def around(view: View, margin: int) -> Floats:
        down, across = (np.arange(at[0] - margin, at[-1] + margin + 1) for at in (rows, columns))
        return view.picture.take(down, 0, mode="clip").take(across, 1, mode="clip").astype("f")

    now = around(seen, 0)
    places = sliding_window_view(around(before, REACH), now.shape)[:, :, 0]
    misfit = np.array([np.square(line - now).mean((1, 2, 3)) for line in places])
    misfit += 1e-3 * np.square(np.indices(misfit.shape) - REACH).sum(0)  # a tie goes to no motion
    y, x = divmod(int(misfit.argmin()), len(misfit))
    return REACH - _lowest(misfit[y], x), REACH - _lowest(misfit[:, x], y)


def _lowest(values: Floats, least: int) -> float:
    """The bottom of the parabola through the least value and its two neighbours."""
    if not 0 < least < len(values) - 1 or values[least] == 0:
        return least
    left, middle, right = values[least - 1 : least + 2].tolist()
    return float(least + (left - right) / (2 * (left - 2 * middle + right) + 1e-9))


class LateWindowsGaze(WindowsGaze):
    finder: Foresight

    def next_frame(self) -> LateWindowsGaze:
        finder = self.finder.after(self._overview) if self._overview else self.finder
        return LateWindowsGaze(self.config, finder)


def windows_gaze(config: ObserverConfig, finder: Finder) -> WindowsGaze:
    """Without latency, a frame's own overview says best where its targets are."""
    if config.video and (ahead := math.ceil(config.profile.latency)):
        return LateWindowsGaze(config, Foresight(finder, ahead))
    return WindowsGaze(config, finder)
