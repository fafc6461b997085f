"""Searchers: rules that place the fovea. Each starts at the centre, and never places it within
the half-power radius of an earlier fovea, where a recogniser would have found the target."""

from abc import ABC, abstractmethod

import numpy as np

from foveate.arrays import Mask
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.observer.protocol import check_asked
from foveate.papers.acquisition.evidence import Evidence
from foveate.papers.acquisition.information import information_map, quantise
from foveate.papers.acquisition.scenes import PLACES, WINDOW, Stimulus
from foveate.papers.acquisition.sensors import SensorModel
from foveate.papers.uniform_camera import SIDE
from foveate.targeting.correlation import Correlator, Map, fast_length, peak

_MARGIN = WINDOW // 2
_PLACES = np.s_[_MARGIN : _MARGIN + PLACES, _MARGIN : _MARGIN + PLACES]


class Searcher(ABC):
    """An observer that searches. `path` holds each fovea's column and row.

    A glimpse is analysed only when the next fovea is chosen, so a search's last one costs nothing.
    """

    def __init__(
        self, stimulus: Stimulus, sensor: SensorModel, random: np.random.Generator
    ) -> None:
        self.path: list[tuple[int, int]] = []
        self._stimulus, self._sensor, self._random = stimulus, sensor, random
        self._open: Mask = np.ones((SIDE, SIDE), bool)  # the pixels that no fovea has covered
        self._asked: Readout | None = None
        self._last: Glimpse | None = None

    def next_readout(self) -> Readout | None:
        """What to read next, or None once foveae have covered every place."""
        if self._asked is None and self._open[_PLACES].any():
            self.path.append(self._choose(self._last) if self._last else (SIDE // 2, SIDE // 2))
            self._asked = self._sensor.readout(*self.path[-1])
        return self._asked

    def see(self, glimpse: Glimpse) -> None:
        check_asked("searcher", glimpse, self._asked)
        self._asked, self._last = None, glimpse
        self._open &= ~_disc(*self.path[-1], self._sensor.acuity.radius, SIDE)

    def advance(self) -> None:  # noqa: B027
        """The target does not move, so the search goes on unchanged in the next frame."""

    @abstractmethod
    def _choose(self, last: Glimpse) -> tuple[int, int]:
        """The next fovea's column and row. It is called once for each glimpse."""

    def _best(self, scores: Map) -> tuple[int, int]:
        """The open place with the highest score."""
        row, column = peak(np.where(self._open[_PLACES], scores, -np.inf))
        return column + _MARGIN, row + _MARGIN


class RandomSearcher(Searcher):
    """Any open pixel, with equal chance."""

    def _choose(self, last: Glimpse) -> tuple[int, int]:
        y, x = divmod(int(self._random.choice(np.flatnonzero(self._open))), SIDE)
        return x, y


class InformationSearcher(Searcher):
    """The paper's rule: the window of the last glimpse that says most about the target."""

    def _choose(self, last: Glimpse) -> tuple[int, int]:
        picture, target = quantise(last.draw()[..., 0]), quantise(self._stimulus.target())
        return self._best(information_map(picture, target))


class BlindSearcher(Searcher):
    """The fovea that covers most open places. It shows what can be had without looking."""

    def __init__(
        self, stimulus: Stimulus, sensor: SensorModel, random: np.random.Generator
    ) -> None:
        super().__init__(stimulus, sensor, random)
        reach = min(int(sensor.acuity.radius), PLACES)
        disc = _disc(reach, reach, sensor.acuity.radius, 2 * reach + 1)
        side = fast_length(PLACES + 2 * reach)
        self._margins = reach, side - PLACES - reach
        self._covered = Correlator(disc.astype(np.float32), (side, side))

    def _choose(self, last: Glimpse) -> tuple[int, int]:
        """The fovea that holds most of the posterior, given that none has found the target."""
        odds = np.where(self._open[_PLACES], self._log_ratio(last), -np.inf)
        chances = np.exp(np.maximum(odds - odds.max(), -50)) * self._open[_PLACES]
        posterior = np.pad(chances / chances.sum(), self._margins)
        return self._best(self._covered(posterior)[:PLACES, :PLACES])

    def _log_ratio(self, last: Glimpse) -> Map:
        return np.zeros((PLACES, PLACES), np.float32)


class BayesianSearcher(BlindSearcher):
    """The fovea that is likeliest to hold the target, given every glimpse so far.

    Spreading the posterior by the fovea's reach follows Najemnik and Geisler's searcher.
    """

    def __init__(
        self, stimulus: Stimulus, sensor: SensorModel, random: np.random.Generator
    ) -> None:
        super().__init__(stimulus, sensor, random)
        self._evidence = Evidence(stimulus, sensor)

    def _log_ratio(self, last: Glimpse) -> Map:
        self._evidence.add(last.draw()[..., 0], self._sensor.resolutions(*self.path[-1]))
        return self._evidence.log_ratio()


SEARCHERS: dict[str, type[Searcher]] = {
    "bayesian": BayesianSearcher,
    "mutual-information": InformationSearcher,
    "random": RandomSearcher,
    "blind": BlindSearcher,
}


def _disc(x: int, y: int, radius: float, side: int) -> Mask:
    steps = np.arange(side, dtype=np.float32)
    return np.asarray((steps[:, None] - y) ** 2 + (steps - x) ** 2 <= radius**2)
