"""The tracker: a state machine that asks for one readout a frame, and is shown its glimpse."""

from collections.abc import Iterator

from foveate.camera.bins import EvenBins
from foveate.camera.camera import Camera
from foveate.camera.glimpse import Glimpse
from foveate.camera.patterns import cells
from foveate.camera.readout import Readout
from foveate.images.clips import FrameSource, frames_of
from foveate.options import allowance, check_budget, check_choice, check_sides
from foveate.targeting.checks import check_asked
from foveate.targeting.sightings import Sighting, Tracked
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

    def __init__(
        self,
        height: int,
        width: int,
        budget: float = BUDGET,
        preset: str = "default",
        detector: Detector | None = None,
    ) -> None:
        check_choice("tracking preset", preset, PRESETS)
        self.height, self.width = check_sides(height, width)
        self.allowance = allowance(check_budget(budget), height, width)
        self.sightings: tuple[Sighting, ...] = ()
        """The tracks, as of the last glimpse."""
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

    def advance(self) -> None:
        """Begin the next frame."""
        self._tracks.predict()
        self._asked = self._plan()

    def _plan(self) -> Readout:
        if self._foveae is None:
            return EvenBins.within(self.height, self.width, self.allowance)
        return self._foveae.readout(self._tracks.boxes(), self._tracks.deviations())


def track_video(
    frames: FrameSource,
    budget: float = BUDGET,
    preset: str = "default",
    detector: Detector | None = None,
    noise: float = 0.0,
    seed: int = 0,
) -> Iterator[Tracked]:
    """Run a tracker on a simulated camera, and give each frame's tracks as they are found.

    `frames` may also name a video.
    """
    scenes = frames_of(frames)
    if (first := next(scenes, None)) is None:
        return
    camera = Camera(first, noise, seed=seed)
    tracker = Tracker(camera.height, camera.width, budget, preset, detector)
    while readout := tracker.next_readout():
        tracker.see(glimpse := camera.read(readout))
        yield Tracked(glimpse, tracker.sightings)
        if (frame := next(scenes, None)) is not None:
            camera.advance(frame)
            tracker.advance()
