"""From each frame's boxes to lasting tracks.

A track is a Kalman filter on its box's centre and size, with time in frames. Boxes go to tracks by
overlap, as in SORT, and by colour. The variance of a box's measurement follows the bin at
which it was seen:  R = JITTER² + bin² / 12.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from foveate.arrays import Mask
from foveate.targeting.kalman import Belief, Covariance, Values
from foveate.targeting.sightings import Sighting
from foveate.targeting.video.detection import Boxes, View
from foveate.tasks.boxes import overlaps, shares_inside

JITTER = np.array([3.0, 3.0, 6.0, 6.0])
"""How far a sharp box's x, y, width and height stray from the thing's own, in pixels."""

NOISE = Covariance(np.array([1.0, 1.0, 2.0, 2.0]), np.zeros(4), np.array([0.5, 0.25, 0, 0]))
"""The process noise of one frame. A size drifts, but has no velocity."""

SPEED_VARIANCE = np.array([50.0, 50.0, 0, 0])
MIN_OVERLAP = 0.1
INSIDE = 0.5
"""A box counts as inside another if more than this share of it is."""

COLOUR_RATE, COLOUR_SPREAD = 0.1, 10.0
"""How fast a track's colours follow its boxes, and the grey levels at which likeness halves."""

PART = 1 / 3
"""A track under this share of a blob's height was following a part of what the blob shows."""

SLIVER = 0.25
"""So was one whose width is under this share of its own height."""

ROOM = 0.3
"""A blob shows one more track only if it has room for this share of that track's area."""

MERGED_VARIANCE = 4.0
"""The factor on R for a track that shares its blob with another."""

MISSES_TO_HIDE, FRAMES_TO_END = 2, 20
"""Misses count in a row. A track that is not yet confirmed ends at its first."""

MAX_TRACKS = 500
"""Tracks that share a blob live on, so without a limit a busy clip would collect ever more."""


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
    """All the live tracks, for a detector that gives each thing one box, once in `every` frames.

    Call `predict` for each frame, and `update` for each that has boxes.
    """

    hits_to_confirm = 2
    colour_weight = 0.5
    """How much likeness counts beside overlap, when boxes go to tracks."""

    def __init__(self, every: int = 1) -> None:
        self._misses_to_end = max(FRAMES_TO_END // every, MISSES_TO_HIDE + 1)
        self._tracks: list[_Track] = []
        self._last_id = 0

    def predict(self) -> None:
        for track in self._tracks:
            track.belief = track.belief.predicted(1, NOISE)

    def boxes(self) -> Boxes:
        states = np.reshape([track.belief.position for track in self._tracks], (-1, 4))
        return np.hstack([states[:, :2] - states[:, 2:] / 2, states[:, :2] + states[:, 2:] / 2])

    def velocities(self) -> Values:
        """N×2, in pixels a frame."""
        return np.reshape([track.belief.velocity[:2] for track in self._tracks], (-1, 2))

    def deviations(self) -> Values:
        """N×2: the standard deviation of each track's x and y."""
        variances = [track.belief.covariance.pp[:2] for track in self._tracks]
        return np.array(np.sqrt(variances), float).reshape(-1, 2)

    def missed(self) -> Mask:
        return np.array([track.misses > 0 for track in self._tracks], bool)

    def follow(self, moves: Values) -> None:
        """Put the moves that were measured since the last frame in place of those predicted.

        A missed track keeps its course, since what moves in its box is whatever hides it.
        """
        for track, move in zip(self._tracks, moves, strict=True):
            if not track.misses:
                belief = track.belief
                surprise = np.pad(move, (0, 2)) - belief.velocity
                position, velocity = belief.position + surprise, belief.velocity + surprise / 4
                track.belief = replace(belief, position=position, velocity=velocity)

    def update(self, boxes: Boxes, view: View, sure: Mask | None = None) -> None:
        """Take in a frame's boxes. One that is `sure` starts a track that is shown at once."""
        variances, colours = JITTER**2 + view.bins(boxes)[:, None] ** 2 / 12, view.colours(boxes)
        owners = self._assigned(boxes, colours)
        for track in self._tracks:
            track.misses += 1
        explained = self._observe(owners, boxes, variances, colours)
        for b in np.flatnonzero(~explained)[: MAX_TRACKS - len(self._tracks)]:
            covariance = Covariance(variances[b], np.zeros(4), SPEED_VARIANCE)
            belief = Belief(centre_and_size(boxes[b]), np.zeros(4), covariance)
            hits = self.hits_to_confirm if sure is not None and sure[b] else 1
            self._tracks.append(_Track(belief, colours[b], hits=hits))
        for track in self._tracks:
            if not track.id and track.hits >= self.hits_to_confirm:
                track.id = self._last_id = self._last_id + 1
        self._tracks = [t for t in self._tracks if t.misses < (self._misses_to_end if t.id else 1)]

    def sightings(self, height: int, width: int) -> tuple[Sighting, ...]:
        """The tracks that are shown, cut to the scene."""
        boxes = self.boxes().clip(0, (width, height, width, height)).tolist()
        return tuple(
            Sighting(track.id, left, top, right - left, bottom - top)
            for track, (left, top, right, bottom) in zip(self._tracks, boxes, strict=True)
            if track.id and track.misses < MISSES_TO_HIDE and right > left and bottom > top
        )

    def _confirmed(self) -> Mask:
        return np.array([track.id > 0 for track in self._tracks], bool)

    def _assigned(self, boxes: Boxes, colours: Values) -> dict[int, int]:
        """The track that owns each box. Confirmed ones come first, so no fragment takes theirs."""
        known = np.reshape([track.colours for track in self._tracks], (-1, 1, colours.shape[1]))
        likeness = 1 / (1 + np.square(known - colours).mean(-1) / COLOUR_SPREAD**2)
        overlap = overlaps(self.boxes(), boxes)
        rank = 2 * max(self.colour_weight, 1) * self._confirmed()[:, None]
        claims = np.where(overlap > MIN_OVERLAP, overlap + self.colour_weight * likeness + rank, 0)
        pairs = zip(*linear_sum_assignment(claims, maximize=True), strict=True)
        return {int(b): int(t) for t, b in pairs if claims[t, b]}

    def _observe(
        self, owners: dict[int, int], boxes: Boxes, variances: Values, colours: Values
    ) -> Mask:
        """Show each track its box, and mark the boxes that are no new thing."""
        for b, t in owners.items():
            self._tracks[t].observe(boxes[b], variances[b], colours[b])
        return np.isin(np.arange(len(boxes)), list(owners))


class BlobTracks(Tracks):
    """Tracks for boxes round blobs, of which one may hold several things, or a part of one."""

    hits_to_confirm, colour_weight = 3, 4.0

    def _observe(
        self, owners: dict[int, int], boxes: Boxes, variances: Values, colours: Values
    ) -> Mask:
        expected, confirmed = self.boxes(), self._confirmed()
        holders = {b: [t] for b, t in owners.items()}
        for t, within in enumerate(shares_inside(expected, boxes)):
            if confirmed[t] and t not in owners.values() and within.max(initial=0) > INSIDE:
                holders.setdefault(int(within.argmax()), []).append(t)
        widths, heights = (expected[:, 2:] - expected[:, :2]).T
        for b, held in holders.items():
            least = PART * (boxes[b, 3] - boxes[b, 1])
            wholes = [t for t in held if least < heights[t] < widths[t] / SLIVER]
            if len(wholes) > 1:
                self._share(wholes, expected, boxes[b], variances[b])
            else:
                t = max(wholes or held, key=heights.__getitem__)
                self._tracks[t].observe(boxes[b], variances[b], colours[b])
        fragments = (shares_inside(boxes, expected[confirmed]) > INSIDE).any(1)
        return np.asarray(fragments | np.isin(np.arange(len(boxes)), list(holders)))

    def _share(self, held: list[int], expected: Boxes, box: Boxes, variance: Values) -> None:
        """Things have merged into one blob, so each keeps its size and stays inside it."""
        room = areas(box)
        for t, place in zip(held, filling(expected[held], box), strict=True):
            track = self._tracks[t]
            track.belief = track.belief.updated(centre_and_size(place), MERGED_VARIANCE * variance)
            if t == held[0] or room >= ROOM * areas(expected[t]):
                room -= areas(expected[t])
                track.hits, track.misses = track.hits + 1, 0


def centre_and_size(box: Boxes) -> Values:
    return np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])


def areas(boxes: Boxes) -> Values:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1))


def filling(boxes: Boxes, blob: Boxes) -> Boxes:
    """The boxes, moved into the blob. Some thing makes each of its edges: the nearest does."""
    sizes = np.minimum(boxes[:, 2:] - boxes[:, :2], blob[2:] - blob[:2])
    corners = ((boxes[:, :2] + boxes[:, 2:] - sizes) / 2).clip(blob[:2], blob[2:] - sizes)
    inside = np.hstack([corners, corners + sizes])
    gaps = (blob - inside).reshape(-1, 2, 2)
    nearest = np.abs(gaps) <= np.abs(gaps).min(0)
    return np.asarray(inside + np.tile((nearest * gaps).sum(1) / nearest.sum(1).clip(1), 2))
