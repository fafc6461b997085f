"""The saccadic gaze: glimpses of equal cost, each with its fovea on a new cell of a grid."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.sparse import KEYS, Sparse, Window
from foveate.camera.superpixels import Fovea
from foveate.errors import OptionError
from foveate.observer.fixed_presets import EvenGaze
from foveate.observer.networks.models import Models
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.saccadic.networks import STATE_SIDE, Mosaic, Recurrence, logits

SACCADES = ("learned", "random", "centre")
WHOLE = 320 * 320
"""The most pixels whose state is kept. The actor sees a larger scene subsampled."""
THINNED_SIDE = 256


@dataclass(frozen=True)
class Saccadic:
    """A saccadic preset of your own: give it to `reconstruct` or an `Observer` as `preset`.

    Each glimpse reads one cell of a `grid` × `grid` division, and the share `periphery` of the
    rest. With no grid there is no fovea: uniform random sampling. The first fovea is random;
    `saccades` places the others, and is "learned", "random", "centre" or an actor's ONNX file.
    Without `fill`, the picture is the samples on black.
    """

    grid: int | None = 4
    glimpses: int = 5
    periphery: float = 0.02
    saccades: str | os.PathLike[str] = "learned"
    fill: bool = True

    def __post_init__(self) -> None:
        grid, glimpses = self.grid, self.glimpses
        if grid is not None and not (isinstance(grid, Integral) and 2 <= grid <= STATE_SIDE):
            raise OptionError(f"grid must be 2 to {STATE_SIDE}, or None, got {grid!r}")
        if not (isinstance(self.periphery, Real) and 0 <= self.periphery <= 1 and self.share):
            raise OptionError(
                f"periphery must be 0 to 1, and above 0 without a grid, got {self.periphery!r}"
            )
        if not (isinstance(glimpses, Integral) and 0 < glimpses <= (grid or math.inf) ** 2):
            raise OptionError(f"glimpses must be 1 or more, one a cell at most, got {glimpses!r}")
        if self.budget >= 1:
            raise OptionError(f"these glimpses would read {self.budget:.0%} of the pixels")
        if not (self.saccades in SACCADES or str(self.saccades).endswith(".onnx")):
            raise OptionError(
                f"saccades must be {', '.join(SACCADES)} or an .onnx file, got {self.saccades!r}"
            )

    @property
    def share(self) -> float:
        """The share of the pixels that one glimpse reads."""
        fovea = self.grid**-2 if self.grid else 0
        return fovea + self.periphery * (1 - fovea)

    @property
    def budget(self) -> float:
        return self.glimpses * self.share

    def gaze(self, config: ObserverConfig) -> Gaze:
        everything = config.allowance == config.height * config.width
        return EvenGaze(config) if everything else SaccadicGaze(config, self)

    def actor(self, models: Models) -> Path | None:
        """The ONNX file that places the foveae, if one does."""
        if not self.grid or self.saccades in ("random", "centre"):
            return None
        learned = self.saccades == "learned"
        return models.file(f"saccadic-{self.grid}x{self.grid}") if learned else Path(self.saccades)


class SaccadicGaze(Gaze):
    """The allowance buys as many glimpses as it can, and the rest goes to their peripheries.

    If it buys none, it is spent on one glimpse without a fovea.
    """

    def __init__(self, config: ObserverConfig, style: Saccadic) -> None:
        super().__init__(config)
        self._style = style
        self._size = height, width = config.height, config.width
        self._mosaic = Mosaic(height, width)
        grid = style.grid or 0
        self._cells = [Window.of_cell(n, grid, height, width) for n in range(grid**2)]
        self._visited = np.array([not cell.area for cell in self._cells], bool)
        count = math.floor((config.allowance + 1) / (style.share * height * width))
        if grid:
            largest = max(cell.area for cell in self._cells)
            count = min(count, config.allowance // largest, int((~self._visited).sum()))
        count = min(count, config.profile.exposures or count)
        self._foveates = bool(grid and count)
        self._count = max(min(count, config.allowance), 1)
        self.exposures = self._count
        self._each = max(config.allowance // self._count, 1)
        self._actor = style.actor(config.models) if self._foveates else None
        self._whole = height * width <= WHOLE

    def readouts(self, allowance: int) -> Iterator[Sparse]:
        affordable = max(allowance // self._each, not self._mosaic.glimpses)
        for _ in range(min(affordable, self._count - self._mosaic.glimpses)):
            foveates = self._foveates and not self._visited.all()
            yield self._readout(self._cells[self._saccade()] if foveates else Window(), self._each)

    def readout_at(self, fovea: Fovea) -> Sparse:
        """The cell that holds the fovea's centre, whatever its radius."""
        fovea.check_within(height := self._size[0], width := self._size[1])
        grid = self._style.grid or 0
        cell = int(fovea.y) * grid // height * grid + int(fovea.x) * grid // width
        window = self._cells[cell] if grid else Window()
        periphery = round(self._style.periphery * (height * width - window.area))
        return self._readout(window, window.area + periphery)

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Sparse)
        self._mosaic.add(readout, glimpse.samples)
        self._visited[[cell == readout.fovea for cell in self._cells]] = True
        if self._actor or (self._whole and self._style.fill):
            self._mosaic.show(self._recurrence, self._watched)

    def picture(self) -> Picture:
        mosaic = self._mosaic
        if not self._style.fill:
            return mosaic.pixels.copy()
        picture = self._recurrence.picture() if self._whole else mosaic.replayed(self.config.models)
        np.copyto(picture, mosaic.pixels, where=mosaic.foveae[..., None])
        return picture

    @cached_property
    def _watched(self) -> tuple[slice, slice]:
        """A sparse glimpse, thinned evenly, is a glimpse of a smaller scene at the same rate."""
        down, across = (1 if self._whole else -(-side // THINNED_SIDE) for side in self._size)
        return slice(None, None, down), slice(None, None, across)

    @cached_property
    def _recurrence(self) -> Recurrence:
        return Recurrence(self.config.models, *self._mosaic.reads[self._watched].shape)

    def _random(self, purpose: int) -> np.random.Generator:
        """Draws depend on the glimpse's number alone, so rival saccades get the same ones."""
        return np.random.default_rng((self.config.options.seed, self._mosaic.glimpses, purpose))

    def _readout(self, fovea: Window, count: int) -> Sparse:
        return Sparse(*self._size, fovea, count - fovea.area, int(self._random(0).integers(KEYS)))

    def _saccade(self) -> int:
        appeal = self._random(1).random(len(self._cells))
        if self._mosaic.glimpses and self._actor:
            state = self._recurrence.summary()
            appeal[:] = logits(self._actor, self.config.models, state, self._visited)
        elif self._mosaic.glimpses and self._style.saccades == "centre":
            offsets = np.square(2 * np.arange(grid := self._style.grid or 0) + 1 - grid)
            appeal -= np.add.outer(offsets, offsets).ravel()
        return int(np.where(self._visited, -np.inf, appeal).argmax())
