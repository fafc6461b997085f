"""From each frame's boxes to lasting tracks.

A track is a Kalman filter on its box's centre and size, with time in frames. Boxes go to tracks by
overlap, as in SORT, and by colour. The variance of a box's measurement follows the bin at
which it was seen:  R = JITTER² + bin² / 12.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from foveate.arrays import Mask
from foveate.targeting.kalman import Belief, Covariance, Values
from foveate.targeting.sightings import Sighting
from foveate.targeting.video.detection import Boxes

JITTER = np.array([3.0, 3.0, 6.0, 6.0])
"""How far a sharp box's x, y, width and height stray from the thing's own, in pixels."""

NOISE = Covariance(np.array([1.0, 1.0, 2.0, 2.0]), np.zeros(4), np.array([0.5, 0.25, 0, 0]))
"""The process noise of one frame. A size drifts, but has no velocity."""

SPEED_VARIANCE = np.array([50.0, 50.0, 0, 0])
MIN_OVERLAP = 0.1
INSIDE = 0.5
"""A box counts as inside another if more than this share of it is."""

COLOUR_RATE, COLOUR_SPREAD = 0.1, 20.0
"""How fast a track's colours follow its boxes, and the grey levels at which likeness halves."""

MERGED_AREA = 1.3
"""A box shows a second track only if its area is this multiple of the first track's."""

MERGED_VARIANCE = 4.0
"""The factor on R for a track that shares its box with another."""

HITS_TO_CONFIRM, MISSES_TO_HIDE, MISSES_TO_END = 3, 2, 12
"""Misses count in a row. A track that is not yet confirmed ends at its first."""

MAX_TRACKS = 500
"""Tracks that share a box live on, so without a limit a busy clip would collect ever more."""


@dataclass
class _Track:
    belief: Belief
    colours: Values
    id: int = 0
    hits: int = 1
    misses: int = 0

    def observe(self, box: Boxes, variance: Values, colours: Values) -> None:
        self.belief = self.belief.updated(centre_and_size(box), variance)
        self.colours = self.colours + COLOUR_RATE * (colours - self.colours)
        self.hits, self.misses = self.hits + 1, 0


class Tracks:
    """All the live tracks. Call `predict` and then `update` for each frame."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._last_id = 0

    def predict(self) -> None:
        for track in self._tracks:
            track.belief = track.belief.predicted(1, NOISE)

    def boxes(self) -> Boxes:
        states = np.reshape([track.belief.position for track in self._tracks], (-1, 4))
        return np.hstack([states[:, :2] - states[:, 2:] / 2, states[:, :2] + states[:, 2:] / 2])

    def deviations(self) -> Values:
        """N×2: the standard deviation of each track's x and y."""
        variances = [track.belief.covariance.pp[:2] for track in self._tracks]
        return np.array(np.sqrt(variances), float).reshape(-1, 2)

    def update(self, boxes: Boxes, bins: Values, colours: Values) -> None:
        """Take in a frame's boxes, the side of the bins in which each was seen, and its colours."""
        expected, variances = self.boxes(), JITTER**2 + bins[:, None] ** 2 / 12
        shared = intersections(expected, boxes)
        confirmed = np.array([track.id > 0 for track in self._tracks], bool)[:, None]
        overlap = shared / (areas(expected)[:, None] + areas(boxes) - shared)
        owners = self._assigned(overlap, confirmed, colours)
        holders = {b: [t] for b, t in owners.items()}
        for t, within in enumerate(confirmed * shared / areas(expected)[:, None]):
            if t not in owners.values() and within.max(initial=0) > INSIDE:
                holders.setdefault(int(within.argmax()), []).append(t)
        for track in self._tracks:
            track.misses += 1
        for b, held in holders.items():
            if len(held) == 1:
                self._tracks[held[0]].observe(boxes[b], variances[b], colours[b])
            else:
                self._share(held, expected, boxes[b], variances[b])
        fragments = (confirmed * shared / areas(boxes) > INSIDE).any(0)
        for b in np.flatnonzero(~fragments).tolist():
            if b not in holders and len(self._tracks) < MAX_TRACKS:
                covariance = Covariance(variances[b], np.zeros(4), SPEED_VARIANCE)
                belief = Belief(centre_and_size(boxes[b]), np.zeros(4), covariance)
                self._tracks.append(_Track(belief, colours[b]))
        self._confirm_and_drop()

    def _assigned(self, overlap: Values, confirmed: Mask, colours: Values) -> dict[int, int]:
        """The track that owns each box. Confirmed ones come first, so no fragment takes theirs."""
        known = np.reshape([track.colours for track in self._tracks], (-1, 1, colours.shape[1]))
        likeness = 1 / (1 + np.square(known - colours).mean(-1) / COLOUR_SPREAD**2)
        claims = np.where(overlap > MIN_OVERLAP, overlap + likeness + 2 * confirmed, 0)
        pairs = zip(*linear_sum_assignment(claims, maximize=True), strict=True)
        return {int(b): int(t) for t, b in pairs if claims[t, b]}

    def _share(self, held: list[int], expected: Boxes, box: Boxes, variance: Values) -> None:
        """Things have merged into one box, so each keeps its size and stays inside it."""
        roomy = areas(box) >= MERGED_AREA * areas(expected[held[0]])
        for t in held:
            track = self._tracks[t]
            inside = centre_and_size(pushed_into(expected[t], box))
            track.belief = track.belief.updated(inside, MERGED_VARIANCE * variance)
            if roomy or t == held[0]:
                track.hits, track.misses = track.hits + 1, 0

    def _confirm_and_drop(self) -> None:
        """Give an id to the tracks that have lasted, and end those that are lost."""
        for track in self._tracks:
            if not track.id and track.hits >= HITS_TO_CONFIRM:
                track.id = self._last_id = self._last_id + 1
        self._tracks = [t for t in self._tracks if t.misses < (MISSES_TO_END if t.id else 1)]

    def sightings(self, height: int, width: int) -> tuple[Sighting, ...]:
        """The tracks that are shown, cut to the scene."""
        boxes = self.boxes().clip(0, (width, height, width, height)).tolist()
        return tuple(
            Sighting(track.id, left, top, right - left, bottom - top)
            for track, (left, top, right, bottom) in zip(self._tracks, boxes, strict=True)
            if track.id and track.misses < MISSES_TO_HIDE and right > left and bottom > top
        )


def centre_and_size(box: Boxes) -> Values:
    return np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])


def areas(boxes: Boxes) -> Values:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1))


def intersections(these: Boxes, those: Boxes) -> Values:
    """The area that each of these shares with each of those."""
    starts = np.maximum(these[:, None, :2], those[:, :2])
    return areas(np.concatenate([starts, np.minimum(these[:, None, 2:], those[:, 2:])], -1))


def pushed_into(box: Boxes, bounds: Boxes) -> Boxes:
    """The nearest box that lies within the bounds."""
    size = np.minimum(box[2:] - box[:2], bounds[2:] - bounds[:2])
    corner = ((box[:2] + box[2:] - size) / 2).clip(bounds[:2], bounds[2:] - size)
    return np.concatenate([corner, corner + size])
