"""What a session needs of its observer, and the observers that it has unless given others."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from foveate.arrays import Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.observer.models import ModelSource
from foveate.observer.observer import Observer
from foveate.observer.video import VideoObserver
from foveate.protocol.requests import Open
from foveate.targeting.sightings import Tracked


class Watcher(Protocol):
    allowance: int

    def next_readout(self) -> Readout | None: ...

    def readout_at(self, fovea: Fovea) -> Readout: ...

    def see(self, glimpse: Glimpse) -> None: ...

    def reconstruct(self) -> Picture: ...


@runtime_checkable
class Remembering(Protocol):
    """A watcher that goes on from frame to frame. Any other is made afresh for each."""

    def advance(self) -> None: ...


@runtime_checkable
class Tracking(Protocol):
    """A watcher that follows things. `tracked` is None until the present frame has been read."""

    tracked: Tracked | None


type Watchers = Callable[[Open, int, int], Watcher]
"""Makes a session's watcher, from its options and the scene's height and width."""


def observers(models: ModelSource = None) -> Watchers:
    def observer(options: Open, height: int, width: int) -> Watcher:
        if options.track:
            from foveate.protocol.tracking import TrackingWatcher  # OpenCV is optional, and heavy

            return TrackingWatcher(height, width, options.budget, options.preset)
        kind = VideoObserver if options.video else Observer
        return kind(height, width, options.budget, options.preset, options.seed, models)

    return observer
