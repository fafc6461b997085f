"""Two exposures: an evenly binned overview, and then windows on what it shows."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from PIL import Image

from foveate.arrays import Picture, batches
from foveate.camera.bins import EvenBins
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout
from foveate.camera.superpixels import Fovea
from foveate.camera.windows import View, Window, Windows
from foveate.observer.fixed_presets import even_bins
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.windows.finders import Finder
from foveate.observer.windows.planner import Target, finest_window, plan
from foveate.profiles import Profile

COARSEST = 32
"""The overview's largest bin, unless the allowance does not buy even that."""


def overview_bins(
    height: int, width: int, allowance: int, reserve: int, profile: Profile
) -> EvenBins:
    """The overview that leaves about `reserve` samples for the windows."""
    if allowance >= height * width:
        return even_bins(height, width, allowance, profile)
    wanted = max(allowance - reserve, EvenBins.of_side(height, width, COARSEST).count)
    offered = [EvenBins.of_side(height, width, side) for side in profile.bins or ()]
    if affordable := [bins for bins in offered if bins.count <= allowance]:
        return min(affordable, key=lambda bins: abs(math.log(bins.count / wanted)))
    return even_bins(height, width, min(wanted, allowance), profile)


class WindowsGaze(Gaze):
    """It derives nothing: each pixel of the picture comes from the finest view of it."""

    exposures = 2

    def __init__(self, config: ObserverConfig, finder: Finder) -> None:
        super().__init__(config)
        self.finder, self._size = finder, (config.height, config.width)
        self._overview: View | None = None
        self._noise = 0.0
        self._windows: list[View] = []

    def readouts(self, allowance: int) -> Iterator[Readout]:
        config = self.config
        if self._overview is None:
            reserve = self.finder.reserve(config.allowance)
            yield (bins := overview_bins(*self._size, config.allowance, reserve, config.profile))
            allowance -= bins.count
        if self._overview and not self._windows and self._overview.window.bin > 1 < allowance:
            drift = config.options.shake + config.profile.drift(self.exposures) / 2
            found = self.finder.targets(self._overview, self._noise, allowance)
            side = config.width / self._overview.picture.shape[1]
            if windows := plan([each.widened(drift) for each in found], allowance, side, config):
                yield Windows(*self._size, windows)

    def readout_at(self, fovea: Fovea) -> Windows:
        """One window round the fovea, at the finest bin."""
        fovea.check_within(*self._size)
        point = Target(fovea.x, fovea.y, fovea.x + 1, fovea.y + 1, chance=1, bin=1)
        return Windows(*self._size, (finest_window(point.widened(fovea.radius), self.config),))

    def colours(self) -> Colours:
        return Colours.MOSAIC if self.config.profile.colour_filter == "bayer" else super().colours()

    def absorb(self, glimpse: Glimpse) -> None:
        if isinstance(readout := glimpse.readout, EvenBins):
            whole = Window(
                0, 0, readout.width, readout.height, -(-readout.width // readout.columns)
            )
            self._overview = View(whole, *readout.on_grids(glimpse.samples))
            self._noise = glimpse.noise
        else:
            self._windows += readout_of(glimpse, Windows).views(glimpse.samples)

    def views(self) -> list[View]:
        return [self._overview, *self._windows] if self._overview else self._windows

    def picture(self) -> Picture:
        seen = self._overview.picture if self._overview else np.full((1, 1, 3), 128, np.uint8)
        picture = _enlarged(seen, *self._size)
        for view in sorted(self._windows, key=lambda view: -view.window.bin):
            view.paste(picture, Image.Resampling.LANCZOS)
        return picture


def _enlarged(small: Picture, height: int, width: int) -> Picture:
    """Lanczos enlargement. Pillow's takes twice as long down the rows, and makes two copies."""
    rows = len(small)
    wide = np.asarray(Image.fromarray(small).resize((width, rows), Image.Resampling.LANCZOS))
    # Between two rows of samples, every row of pixels is a mix of the same six.
    centres = (np.arange(height) + 0.5) * rows / height - 0.5
    near = np.floor(centres).astype(int)[:, None] + range(-2, 4)
    distances = (centres[:, None] - near).astype(np.float32)
    weights = np.sinc(distances) * np.sinc(distances / 3) * ((near >= 0) & (near < rows))
    weights /= weights.sum(1, keepdims=True)
    picture = np.empty((height, 3 * width), np.uint8)
    for top, bottom in pairwise([*np.unique(near[:, 0], return_index=True)[1], height]):
        lines = wide.take(near[top], 0, mode="clip").reshape(6, -1) + np.float32(0.5)
        for part in batches(3 * width, weights[top:bottom].size):
            levels = weights[top:bottom] @ lines[:, part]
            picture[top:bottom, part] = levels.clip(0, 255, out=levels)
    return picture.reshape(height, width, 3)
