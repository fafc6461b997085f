"""The watcher of a session that tracks. Importing it loads the `targeting` extra."""

from foveate.arrays import Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.errors import OptionError
from foveate.targeting.video import Tracked, Tracker, View, annotate
from foveate.targeting.video.tracker import BUDGET


class TrackingWatcher:
    def __init__(self, height: int, width: int, budget: float | None, preset: str) -> None:
        self._tracker = Tracker(height, width, BUDGET if budget is None else budget, preset)
        self.allowance = self._tracker.allowance
        self.tracked: Tracked | None = None

    def next_readout(self) -> Readout | None:
        return self._tracker.next_readout()

    def readout_at(self, fovea: Fovea) -> Readout:
        raise OptionError("a session that tracks places its own foveae; look without one")

    def see(self, glimpse: Glimpse) -> None:
        self._tracker.see(glimpse)
        self.tracked = Tracked(glimpse, self._tracker.sightings)

    def reconstruct(self) -> Picture:
        """What the tracker saw, with its tracks drawn on it."""
        if self.tracked is None:
            raise OptionError("there are no tracks to show until this frame has been read")
        return annotate(View.of(self.tracked.glimpse).picture(), self.tracked)

    def advance(self) -> None:
        self._tracker.advance()
        self.tracked = None
