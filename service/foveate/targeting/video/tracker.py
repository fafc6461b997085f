"""The tracker: a state machine that asks for one readout a frame, and is shown its glimpse."""

from collections.abc import Iterator
from functools import partial

from foveate.arrays import Picture
from foveate.camera.bins import EvenBins
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.camera.superpixels import Fovea, cells
from foveate.episode import each_frame, saccades
from foveate.errors import OptionError
from foveate.images.clips import FrameSource
from foveate.observer.protocol import check_asked
from foveate.options import (
    Options,
    Part,
    allowance,
    check_choice,
    check_sides,
    takes_options,
)
from foveate.targeting.sightings import Sighting, Tracked
from foveate.targeting.video.annotation import annotate
from foveate.targeting.video.background import BackgroundSubtraction
from foveate.targeting.video.boxes import checked
from foveate.targeting.video.foveae import Foveae
from foveate.targeting.video.tracks import Tracks
from foveate.targeting.video.views import Detector, View

BUDGET = 0.03
PRESETS = ("default", "uniform")


class Tracker:
    """Follows things in frames of `height` × `width` pixels, reading `budget` of each.

    The `default` preset places foveae on its tracks, and `uniform` bins evenly.
    """

    @takes_options("budget", "preset", parts=Part(0))
    def __init__(
        self, height: int, width: int, options: Options, detector: Detector | None = None
    ) -> None:
        check_choice("tracking preset", preset := str(options.preset), PRESETS)
        self.height, self.width = check_sides(height, width)
        self.allowance = allowance(options.budget or BUDGET, height, width)
        self.sightings: tuple[Sighting, ...] = ()
        """The tracks, as of the last glimpse."""
        self.tracked: Tracked | None = None
        """The present frame's glimpse and tracks, once it has been read."""
        foveates = cells(height) * cells(width) < self.allowance < height * width
        self._foveae = (
            Foveae(height, width, self.allowance) if foveates and preset == "default" else None
        )
        self._detector = BackgroundSubtraction() if detector is None else detector
        self._tracks = Tracks()
        self._asked: Readout | None = self._plan()

    def next_readout(self) -> Readout | None:
        """What to read of this frame, or None once it has been seen."""
        return self._asked

    def see(self, glimpse: Glimpse) -> None:
        check_asked("tracker", glimpse, self._asked)
        view = View.of(glimpse)
        boxes = checked(self._detector(view))
        self._tracks.update(boxes, view.bins(boxes), view.looks(boxes))
        self.sightings, self._asked = self._tracks.sightings(self.height, self.width), None
        self.tracked = Tracked(glimpse, self.sightings)

    def readout_at(self, fovea: Fovea) -> Readout:
        raise OptionError("a tracker places its own foveae; look without one")

    def reconstruct(self) -> Picture:
        """What the tracker saw of this frame, with its tracks drawn on it."""
        if self.tracked is None:
            raise OptionError("there are no tracks to show until this frame has been read")
        return annotate(View.of(self.tracked.glimpse).picture(), self.tracked)

    def advance(self) -> None:
        """Begin the next frame."""
        self._tracks.predict()
        self._asked, self.tracked = self._plan(), None

    def _plan(self) -> Readout:
        if self._foveae is None:
            return EvenBins.within(self.height, self.width, self.allowance)
        return self._foveae.readout(self._tracks.boxes(), self._tracks.deviations())


@takes_options("budget", "preset", parts=Part.CAMERA, without=["size"])
def track_video(
    frames: FrameSource, options: Options, detector: Detector | None = None
) -> Iterator[Tracked]:
    """Run a tracker on a simulated camera, and give each frame's tracks as they are found.

    `frames` may also name a video.
    """
    for camera, tracker in each_frame(frames, partial(Tracker, detector=detector), options):
        for glimpse in saccades(camera, tracker):
            yield Tracked(glimpse, tracker.sightings)
