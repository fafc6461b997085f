"""The tracker: an observer that asks for one readout a frame, with foveae on its tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from foveate.arrays import Mask, Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout
from foveate.camera.superpixels import CELL, Fovea, Superpixels, cells, grid, tiling
from foveate.episode import each_frame, saccades
from foveate.errors import OptionError, check_choice
from foveate.images.clips import FrameSource
from foveate.observer.fixed_presets import even_bins
from foveate.observer.protocol import check_asked
from foveate.options import OPTIONS, Options, Part, allowance, check_sides, takes_options
from foveate.profiles import Profile
from foveate.targeting.kalman import Values
from foveate.targeting.sightings import BUDGET, Sighting, Tracked
from foveate.targeting.video.detection import Boxes, View, resized
from foveate.targeting.video.followers import AnyDetector, ModelFollower, follower_for
from foveate.targeting.video.tracks import areas

PRESETS = ("default", "uniform")


class Tracker:
    """Follows things in frames of `height` × `width` pixels, reading `budget` of each.

    The `default` preset places foveae on its tracks, and `uniform` bins evenly. Behind a Bayer
    filter, `default` reads in grey. `detector` is a `Model`, what `load_detector` takes, or a
    function of a `view`. By default it is background subtraction.
    """

    @takes_options("budget", "preset", without=OPTIONS.keys() - {"profile"})
    def __init__(
        self, height: int, width: int, options: Options, detector: AnyDetector | None = None
    ) -> None:
        check_choice("tracking preset", preset := str(options.preset), PRESETS)
        self._profile = profile = options.camera
        if preset == "default" and not _fovea_bins(profile):
            raise OptionError(
                f"the camera {profile.name} cannot place foveae; track with the preset uniform"
            )
        self.height, self.width = check_sides(height, width)
        self.allowance = allowance(options.budget or BUDGET, height, width)
        self.sightings: tuple[Sighting, ...] = ()
        """The tracks, as of the last glimpse."""
        self.tracked: Tracked | None = None
        """The present frame's glimpse and tracks, once it has been read."""
        self._follower = follower_for(detector)
        self._tracks, adapts = self._follower.tracks, isinstance(self._follower, ModelFollower)
        foveates = cells(height) * cells(width) < self.allowance < height * width
        self._foveae = (
            FoveaPlanner(height, width, self.allowance, _fovea_bins(profile), adapts)
            if foveates and preset == "default"
            else None
        )
        self._asked: Readout | None = self._plan()

    def next_readout(self) -> Readout | None:
        """What to read of this frame, or None once it has been seen."""
        return self._asked

    def see(self, glimpse: Glimpse) -> None:
        check_asked("tracker", glimpse, self._asked)
        self._follower.see(View.of(glimpse))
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
        readout = (
            self._foveae.readout(
                self._tracks.boxes(), self._tracks.deviations(), self._tracks.missed()
            )
            if self._foveae
            else even_bins(self.height, self.width, self.allowance, self._profile)
        )
        if self._profile.colour_filter == "rgb":
            return readout
        mosaic = self._profile.colour_filter == "bayer" and not self._foveae
        return replace(readout, colours=Colours.MOSAIC if mosaic else Colours.GREY)


def _fovea_bins(profile: Profile) -> list[int]:
    """The bins at which this camera can read foveae among coarse cells, finest first."""
    if profile.windows or not profile.has_bin(CELL):
        return []
    sides = (2, 4) if profile.colour_filter == "bayer" else (1, 2, 4)
    return [side for side in sides if profile.has_bin(side)]


@takes_options("budget", "preset", parts=Part.CAMERA, without=["size"])
def track_video(
    frames: FrameSource, options: Options, detector: AnyDetector | None = None
) -> Iterator[Tracked]:
    """Run a tracker on a simulated camera, and give each frame's tracks as they are found.

    `frames` may also name a video.
    """
    for camera, tracker in each_frame(frames, partial(Tracker, detector=detector), options):
        for glimpse in saccades(camera, tracker):
            yield Tracked(glimpse, tracker.sightings)


REACH = 1.0
"""How far a fovea reaches past its track's predicted box, in standard deviations."""

COVER = 0.05
"""Foveae take the finest bin at which they can cover this share of the scene."""


class FoveaPlanner:
    """Reads every cell's mean in each frame, and spends the rest of the allowance on foveae.

    They go first to the tracks, and then to the cells that have waited longest. If it `adapts`,
    foveae become coarser in frames where that lets them cover the tracks.
    """

    def __init__(
        self, height: int, width: int, allowance: int, bins: Sequence[int], adapts: bool
    ) -> None:
        self._size, self._adapts = (height, width), adapts
        self._waited = np.zeros(grid(height, width))
        cells = self._waited.size
        self._counts = {side: (allowance - cells) // ((CELL // side) ** 2 - 1) for side in bins}

    def readout(self, boxes: Boxes, deviations: Values, missed: Mask) -> Superpixels:
        """If the tracks need too many cells, the most uncertain for their area come first.

        Those that were `missed` come last, or their growing uncertainty would take every fovea.
        """
        self._waited += 1
        priority = 1 - 1 / self._waited
        margins = REACH * np.hstack([-deviations, deviations])
        spans = ((boxes + margins) // CELL + (0, 0, 1, 1)).clip(0).astype(int).tolist()
        uncertainties = np.where(missed, 0, deviations.sum(1) / areas(boxes))
        for (left, top, right, bottom), uncertainty in zip(spans, uncertainties, strict=True):
            priority[top:bottom, left:right] = priority[top:bottom, left:right].clip(
                1 + uncertainty
            )
        wanted = max(COVER * priority.size, self._adapts * int(np.sum(priority >= 1)))
        enough = (side for side, count in self._counts.items() if count >= wanted)
        side = next(enough, max(self._counts))
        chosen = np.argsort(-priority, None, "stable")[: self._counts[side]]
        choice = np.ones(priority.shape, np.uint8)
        choice.flat[chosen], self._waited.flat[chosen] = 2, 0
        return Superpixels(*self._size, CELL, (tiling(CELL), tiling(side)), choice)


DIMMED = 0.55
_GOLDEN_HUE = 69  # of OpenCV's 180: neighbouring ids get distant colours


def annotate(frame: Picture, tracked: Tracked) -> Picture:
    """The frame, dimmed outside the foveae, with a numbered box round each track."""
    picture, readout = frame.copy(), tracked.glimpse.readout
    if isinstance(readout, Superpixels):
        down, across = (CELL * count for count in readout.choice.shape)
        foveae = resized(readout.choice - 1, down, across, cv2.INTER_NEAREST)
        dimmed = cv2.convertScaleAbs(frame, alpha=DIMMED)
        picture = np.asarray(cv2.copyTo(frame, foveae[: readout.height, : readout.width], dimmed))
    for each in tracked.sightings:
        hue = np.array([[(each.id * _GOLDEN_HUE % 180, 200, 255)]], np.uint8)
        colour = cv2.cvtColor(hue, cv2.COLOR_HSV2RGB).ravel().tolist()
        left, top = round(each.left), round(each.top)
        cv2.rectangle(picture, (left, top, round(each.width), round(each.height)), colour, 2)
        corner = left, max(top - 4, 12)
        cv2.putText(picture, str(each.id), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour)
    return picture
