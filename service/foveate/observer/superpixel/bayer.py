"""The default gaze behind a Bayer filter: colour from the first look, and details in grey.

A sample in colour takes three conversions. A grey one bins all four photosites of each 2×2 block
together, and takes one. So no superpixel is smaller than that.
"""

import copy
from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture, Planes
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours
from foveate.camera.superpixels import CELL, Superpixels
from foveate.light import BAYER_SHARES
from foveate.observer.networks.models import BAYER
from foveate.observer.policies import Policy
from foveate.observer.protocol import ObserverConfig
from foveate.observer.superpixel.canvas import Canvas, grow
from foveate.observer.superpixel.gaze import SuperpixelGaze, whole_look

FINER_COLOUR = 0.28
"""From this budget, which would buy every grey detail, the first look is at bin 4."""

_DARK = 1.0
"""Light that is added before dividing, so that a nearly black block has no strong tint."""


class BayerGaze(SuperpixelGaze):
    """Its canvas is grey. Each block of the first look has a tint: its light ÷ its grey."""

    def __init__(self, config: ObserverConfig, finest: int) -> None:
        super().__init__(config, finest)
        self._tints: Planes = np.ones_like(self.canvas.means)

    def colours(self) -> Colours:
        return Colours.PLANES if self.canvas.first_bin is None else Colours.GREY

    def readouts(
        self, allowance: int, policy: Policy | None = None, brief: bool = False
    ) -> Iterator[Superpixels]:
        if self.canvas.first_bin is None:
            height, width = self.config.height, self.config.width
            side = 4 if allowance >= FINER_COLOUR * height * width else CELL
            yield (look := whole_look(height, width, side))
            allowance -= 3 * look.count
        yield from super().readouts(allowance, lambda _: self.policy(self.in_colour()), brief)

    def steps(self, allowance: int) -> Iterator[Iterator[Superpixels]]:
        return (iter([readout]) for readout in self.readouts(allowance))

    def absorb(self, glimpse: Glimpse) -> None:
        first = self.canvas.first_bin is None
        super().absorb(glimpse)
        if first:
            canvas = self.canvas
            light = canvas.curve.decode(canvas.means) + _DARK
            grey = np.tensordot(BAYER_SHARES, light, 1)
            self._tints = light / grey
            canvas.means[:] = canvas.curve.encode(grey - _DARK)

    def picture(self) -> Picture:
        return self.config.models.picture(self.in_colour(), BAYER)

    def in_colour(self) -> Canvas:
        """The canvas, with each detail in the tint of its block."""
        canvas = copy.copy(self.canvas)
        tints = grow(self._tints, canvas.means.shape[1] // self._tints.shape[1])
        grey = canvas.curve.decode(canvas.means[0]) + _DARK
        canvas.means = canvas.curve.encode(tints * grey - _DARK)
        return canvas
