"""The two ways from views to tracks: a detector of blobs in each view, or a model on some."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from foveate.arrays import Mask, Picture
from foveate.errors import ModelError, OptionError, check_range
from foveate.targeting.sightings import EVERY, THRESHOLD
from foveate.targeting.video.background import BackgroundSubtraction
from foveate.targeting.video.detection import Detector, View, checked_boxes
from foveate.targeting.video.motion import BoxMotion
from foveate.targeting.video.tracks import BlobTracks, Tracks
from foveate.tasks import detectors
from foveate.tasks.boxes import corners, shares_inside

SURE = 0.9
"""A box with this score is shown at once. Any other must be found twice in a row."""

PART = 0.7
"""A box that is not sure, and has this share inside a surer one, shows only a part of a thing."""

UNCHANGED = 6
"""A cell's old detail holds while its mean stays within this many grey levels."""


@dataclass(frozen=True)
class Model:
    """A detector of pictures, as `load_detector` takes it, that runs once in `every` frames.

    A box counts from a score of `threshold`. With `labels`, only these classes count.
    """

    detector: detectors.DetectorSource
    every: int = EVERY
    threshold: float = THRESHOLD
    labels: Collection[str] = ()

    def __post_init__(self) -> None:
        check_range("the frames between detections", self.every, 1, 1000)
        check_range("threshold", self.threshold, 0, 1)


type AnyDetector = Model | Detector | detectors.DetectorSource


def follower_for(detector: AnyDetector | None) -> BlobFollower | ModelFollower:
    if detector is None:
        return BlobFollower(BackgroundSubtraction())
    if isinstance(detector, Model):
        return ModelFollower(detector)
    loaded = detectors.load_detector(detector)  # type: ignore[arg-type]
    return BlobFollower(loaded.predict) if takes_view(loaded) else ModelFollower(Model(loaded))


def takes_view(detector: detectors.Detector) -> bool:
    """Whether it is a function whose first parameter is named `view`."""
    try:
        return list(inspect.signature(detector.predict).parameters)[:1] == ["view"]
    except ValueError:  # a function written in C may have no signature
        return False


class BlobFollower:
    """Runs a function of a view on every frame."""

    def __init__(self, detector: Any) -> None:
        self._detector: Detector = detector
        self.tracks: Tracks = BlobTracks()

    def see(self, view: View) -> None:
        self.tracks.update(checked_boxes(self._detector(view)), view)


class ModelFollower:
    """Between detections, each box follows the optical flow in it, whatever the camera does."""

    def __init__(self, model: Model) -> None:
        self._model, self._detector = model, detectors.load_detector(model.detector)
        if self._detector.reads:
            raise ModelError(f"{self._detector.name} reads text, and gives no boxes to track")
        known = set(self._detector.classes.values())
        if known and (unknown := sorted(set(model.labels) - known)):
            raise OptionError(
                f"the detector has no class {unknown[0]!r}; it has {', '.join(sorted(known)):.300}"
            )
        self.tracks = Tracks(model.every)
        self._memory, self._motion, self._frame = DetailMemory(), BoxMotion(), 0

    def see(self, view: View) -> None:
        picture, guesses = self._memory.picture(view), self.tracks.velocities()
        before = self.tracks.boxes() - np.tile(guesses, 2)
        self.tracks.follow(self._motion.moves(picture, before, guesses))
        if self._frame % self._model.every == 0:
            self._detect(picture, view)
        self._frame += 1

    def _detect(self, picture: Picture, view: View) -> None:
        labels, found = self._model.labels, self._detector.find(picture, self._model.threshold)
        found = tuple(box for box in found if not labels or box.label in labels)
        boxes, scores = corners(found), np.array([box.score for box in found])
        within = (shares_inside(boxes, boxes) > PART) & (scores[:, None] < scores.clip(max=SURE))
        whole = ~within.any(1)
        self.tracks.update(boxes[whole], view, scores[whole] >= SURE)


class DetailMemory:
    """Makes a view into a picture: its foveae, older ones that still hold, and smooth means."""

    def __init__(self) -> None:
        self._picture: Picture | None = None
        self._means: Picture
        self._known: Mask

    def picture(self, view: View) -> Picture:
        sharp = view.enlarged(view.fine, cv2.INTER_CUBIC)
        if view.foveae.all() or not view.foveae.any():
            return sharp
        picture = view.enlarged(view.coarse, cv2.INTER_CUBIC).copy()
        if self._picture is None:
            self._means, self._known = view.coarse.copy(), view.foveae
        else:
            self._known = self._known & (cv2.absdiff(view.coarse, self._means).max(2) <= UNCHANGED)
            cv2.copyTo(self._picture, _pixels(view, self._known), picture)
        cv2.copyTo(sharp, _pixels(view, view.foveae), picture)
        self._means[view.foveae] = view.coarse[view.foveae]
        self._picture, self._known = picture.copy(), self._known | view.foveae
        return picture


def _pixels(view: View, cells: Mask) -> Any:
    return view.enlarged(cells.view(np.uint8), cv2.INTER_NEAREST)
