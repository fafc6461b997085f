"""Searchers: rules that place the fovea. Each starts at the centre, and never places it within
the half-power radius of an earlier fovea, where a recogniser would have found the target."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.observer.protocol import check_asked
from foveate.papers.acquisition.evidence import Evidence
from foveate.papers.acquisition.information import information_map, quantise
from foveate.papers.acquisition.optics import Optics
from foveate.papers.acquisition.scenes import PLACES, WINDOW, Task
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.correlation import Correlator, Map, peak, quick_size

_MARGIN = WINDOW // 2
_PLACES = np.s_[_MARGIN : _MARGIN + PLACES, _MARGIN : _MARGIN + PLACES]


class Searcher(ABC):
    """Asks for readouts and is shown glimpses. `path` holds each fovea's column and row."""

    def __init__(self, task: Task, optics: Optics, random: np.random.Generator) -> None:
        self.path: list[tuple[int, int]] = []
        self._task, self._optics, self._random = task, optics, random
        self._open: Mask = np.ones((SIDE, SIDE), bool)
        self._asked: Readout | None = None
        self._picture: NDArray[np.uint8]

    def next_readout(self) -> Readout | None:
        """What to read next, or None once foveae have covered every place."""
        if self._asked is None and self._open[_PLACES].any():
            self.path.append(self._choose() if self.path else (SIDE // 2, SIDE // 2))
            self._asked = self._optics.readout(*self.path[-1])
        return self._asked

    def see(self, glimpse: Glimpse) -> None:
        check_asked("searcher", glimpse, self._asked)
        self._asked, self._picture = None, glimpse.draw()[..., 0]
        self._open &= ~_disc(*self.path[-1], self._optics.acuity.radius, SIDE)

    @abstractmethod
    def _choose(self) -> tuple[int, int]:
        """The next fovea's column and row."""

    def _best(self, worth: Map) -> tuple[int, int]:
        """The open place that is worth most."""
        row, column = peak(np.where(self._open[_PLACES], worth, -np.inf))
        return column + _MARGIN, row + _MARGIN


class RandomSearcher(Searcher):
    """Any open pixel, with equal chance."""

    def _choose(self) -> tuple[int, int]:
        y, x = divmod(int(self._random.choice(np.flatnonzero(self._open))), SIDE)
        return x, y


class InformationSearcher(Searcher):
    """The paper's rule: the window of the last glimpse that says most about the target."""

    def _choose(self) -> tuple[int, int]:
        return self._best(information_map(quantise(self._picture), quantise(self._task.target())))


class BlindSearcher(Searcher):
    """The fovea that covers most open places. It shows what can be had without looking."""

    def __init__(self, task: Task, optics: Optics, random: np.random.Generator) -> None:
        super().__init__(task, optics, random)
        reach = min(int(optics.acuity.radius), PLACES)
        disc = _disc(reach, reach, optics.acuity.radius, 2 * reach + 1)
        side = quick_size(PLACES + 2 * reach)
        self._margins = reach, side - PLACES - reach
        self._covered = Correlator(disc.astype(np.float32), (side, side))

    def posterior(self) -> Map:
        """The chance that the target is at each place, given that no fovea has found it."""
        odds = np.where(self._open[_PLACES], self._log_ratio(), -np.inf)
        chances = np.exp(np.maximum(odds - odds.max(), -50)) * self._open[_PLACES]
        return np.asarray(chances / chances.sum())

    def _log_ratio(self) -> Map:
        return np.zeros((PLACES, PLACES), np.float32)

    def _choose(self) -> tuple[int, int]:
        return self._best(self._covered(np.pad(self.posterior(), self._margins))[:PLACES, :PLACES])


class BayesianSearcher(BlindSearcher):
    """The fovea that is likeliest to hold the target, given every glimpse so far.

    Spreading the posterior by the fovea's reach follows Najemnik and Geisler's searcher.
    """

    def __init__(self, task: Task, optics: Optics, random: np.random.Generator) -> None:
        super().__init__(task, optics, random)
        self.evidence = Evidence(task, optics)

    def see(self, glimpse: Glimpse) -> None:
        super().see(glimpse)
        self.evidence.add(self._picture, self._optics.resolutions(*self.path[-1]))

    def _log_ratio(self) -> Map:
        return self.evidence.log_ratio()


SEARCHERS: dict[str, type[Searcher]] = {
    "bayesian": BayesianSearcher,
    "mutual-information": InformationSearcher,
    "random": RandomSearcher,
    "blind": BlindSearcher,
}


def _disc(x: int, y: int, radius: float, side: int) -> Mask:
    steps = np.arange(side, dtype=np.float32)
    return np.asarray((steps[:, None] - y) ** 2 + (steps - x) ** 2 <= radius**2)
