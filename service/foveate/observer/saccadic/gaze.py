"""The saccadic gaze: glimpses of equal cost, each with its fovea on a new cell of a grid."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.sparse import KEYS, Sparse, Window
from foveate.camera.superpixels import Fovea
from foveate.errors import OptionError, check_choice
from foveate.observer.fixed_presets import EvenGaze
from foveate.observer.networks.models import CONVLSTM, SPARSE_POLICY, SPARSE_RECONSTRUCTOR, Models
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.saccadic.convlstm import ConvLSTMAndActor
from foveate.observer.saccadic.mosaic import MAP_SIDE, Mosaic, Networks
from foveate.observer.saccadic.unet import UNets

SACCADES = ("learned", "random", "centre")
NETWORKS = ("unet", "convlstm")


@dataclass(frozen=True)
class Saccadic:
    """A saccadic preset of your own: give it to `reconstruct` or an `Observer` as `preset`.

    Each glimpse reads one cell of a `grid` × `grid` division, and the share `periphery` of the
    rest. With no grid there is no fovea: uniform random sampling. The first fovea is random;
    `saccades` places the others, and is "learned", "random", "centre" or an actor's ONNX file.
    Without `fill`, the picture is the samples on black. `networks` is "unet", or "convlstm" for
    the paper's. By default it is "unet", unless the user's own files are for the ConvLSTM.
    """

    grid: int | None = 4
    glimpses: int = 5
    periphery: float = 0.02
    saccades: str | os.PathLike[str] = "learned"
    fill: bool = True
    networks: str | None = None

    def __post_init__(self) -> None:
        grid, glimpses = self.grid, self.glimpses
        if grid is not None and not (isinstance(grid, Integral) and 2 <= grid <= MAP_SIDE):
            raise OptionError(f"grid must be 2 to {MAP_SIDE}, or None, got {grid!r}")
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
        if self.networks is not None:
            check_choice("networks", self.networks, NETWORKS)
        if self.networks == "unet" and self.saccades not in SACCADES:
            raise OptionError("an actor's file steers by the ConvLSTM, so networks cannot be unet")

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

    def uses_convlstm(self, models: Models) -> bool:
        if self.networks or self.saccades not in SACCADES:
            return self.networks != "unet"
        own = models.manifest.keys()
        return bool(own & {CONVLSTM, self._actor_name}) and own.isdisjoint(
            {SPARSE_POLICY, SPARSE_RECONSTRUCTOR}
        )

    def actor(self, models: Models) -> Path | None:
        """The ONNX file of the ConvLSTM's actor, if one places the foveae."""
        if not self.grid or self.saccades in ("random", "centre") or not self.uses_convlstm(models):
            return None
        return models.file(self._actor_name) if self.saccades == "learned" else Path(self.saccades)

    @property
    def _actor_name(self) -> str:
        return f"saccadic-{self.grid}x{self.grid}"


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
        self._networks: Networks = UNets(self._mosaic, models := config.models)
        actor = style.actor(models) if self._foveates else None
        if style.uses_convlstm(models) and (actor or style.fill):
            self._networks = ConvLSTMAndActor(self._mosaic, models, actor)

    def readouts(self, allowance: int) -> Iterator[Sparse]:
        affordable = max(allowance // self._each, not self._mosaic.glimpses)
        for _ in range(min(affordable, self._count - self._mosaic.glimpses)):
            foveates = self._foveates and not self._visited.all()
            yield self._readout(self._cells[self._saccade()] if foveates else Window(), self._each)

    def steps(self, allowance: int) -> Iterator[Iterable[Sparse]]:
        """The first takes most of the glimpses. On fewer, a classifier is often sure and wrong."""
        readouts = self.readouts(allowance)
        yield islice(readouts, self._count // 2 + 1)
        yield from ([readout] for readout in readouts)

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
        self._networks.absorb()

    def picture(self) -> Picture:
        return self._networks.picture() if self._style.fill else self._mosaic.pixels.copy()

    def _random(self, purpose: int) -> np.random.Generator:
        """Draws depend on the glimpse's number alone, so rival saccades get the same ones."""
        return np.random.default_rng((self.config.options.seed, self._mosaic.glimpses, purpose))

    def _readout(self, fovea: Window, count: int) -> Sparse:
        return Sparse(*self._size, fovea, count - fovea.area, int(self._random(0).integers(KEYS)))

    def _saccade(self) -> int:
        appeal = self._random(1).random(len(self._cells))
        saccades = self._style.saccades if self._mosaic.glimpses else "random"
        if saccades == "centre":
            offsets = np.square(2 * np.arange(grid := self._style.grid or 0) + 1 - grid)
            appeal -= np.add.outer(offsets, offsets).ravel()
        elif saccades != "random":
            appeal[:] = self._networks.appeal(self._visited)
        return int(np.where(self._visited, -np.inf, appeal).argmax())
