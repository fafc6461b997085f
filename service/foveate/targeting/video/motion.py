"""Motion between frames, by Lucas and Kanade's method: that of the camera, and that of boxes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.errors import ImageError
from foveate.targeting.kalman import Values
from foveate.targeting.video.detection import Boxes, resized

type Grey = NDArray[np.uint8]

SETTLING = 25
"""Moves with fewer frames between them are one move. One that lasts this long is refused."""

STEADY, SHAKE_DECAY = 0.1, 0.01
"""A shift below this many cells is measuring noise. A shake is forgotten by this many a frame."""

TEXTURE = 4
"""A point can be followed if the grey levels round it deviate by this much."""

WITNESSES = 0.25
"""The share of a side's points that must have moved, however few others have texture."""

SHAKEN = 0.4
"""The share of all points that must show a shake. Fewer may all lie on things that move."""

_ROWS = 64
"""The height at which the camera is watched. A shift of under one such row is only a shake."""
_WINDOW = 5, 5
_FEWEST_POINTS = 4


class CameraMotion:
    """Watches a camera that should be fixed.

    It compares each frame with a key frame, at textured points in the left and right thirds.
    Things in the scene seldom move most points on both sides, and a moving camera does, even one
    that drives straight ahead.
    """

    def __init__(self) -> None:
        self.shake = 0.0
        """The largest recent shift, in cells."""
        self.moving = False
        """Whether it has moved more than once of late."""
        self._key: Grey | None = None
        self._frame = self._key_frame = 0
        self._first_move = self._last_move = -SETTLING

    def has_moved(self, coarse: Picture) -> bool:
        """Take in a frame, and say whether earlier ones no longer line up with it."""
        self._frame += 1
        scale = max(len(coarse) / _ROWS, 1)
        grey = _grey(coarse, scale)
        shift = 0 if self._key is None else _shift(self._key, grey)
        moved = shift >= 1
        self.shake = max(self.shake - SHAKE_DECAY, 0 if moved else scale * shift - STEADY, 0)
        if moved or self._key is None or self._frame - self._key_frame >= SETTLING:
            self._key, self._key_frame = grey, self._frame
        if self._frame - self._last_move > SETTLING:
            self._first_move, self.moving = self._frame, False
        if moved:
            self._last_move, self.moving = self._frame, self._frame > self._first_move
        if moved and self._frame - self._first_move >= SETTLING:
            raise ImageError(
                f"the camera keeps moving from frame {self._first_move} on, so this clip needs a "
                "detector (--detector); background subtraction needs a fixed camera"
            )
        return moved


def _shift(before: Grey, after: Grey) -> float:
    """The picture's shift in pixels, or infinity if both of its sides have moved by one or more."""
    exposure = np.median((before + 8.0) / (after + 8.0))
    after = np.asarray(cv2.convertScaleAbs(after, alpha=exposure), np.uint8)
    levels = before.astype(np.float32)
    variance = cv2.blur(levels**2, _WINDOW) - cv2.blur(levels, _WINDOW) ** 2
    points = _grid(np.array([0, 0, *before.shape[::-1]], float), 18, 12)
    x, y = points.astype(int).T
    texture = np.sqrt(variance[y, x].clip(0))
    change = cv2.blur(cv2.absdiff(before, after), _WINDOW)[y, x]
    noise = min(np.quantile(change, 0.1), TEXTURE)
    # With a pyramid, a large thing would drag along the points near it.
    moves, errors = _flow(before, after, points, np.zeros_like(points), levels=0)
    textured, matched = texture > TEXTURE + noise, errors < TEXTURE + texture / 4
    stayed = textured & matched & (np.hypot(*moves.T) < 1)
    left = textured & ~stayed & (change > TEXTURE / 2 + noise)
    sides = x < before.shape[1] / 3, x >= 2 * before.shape[1] / 3
    if all(left[s].sum() > max(2 * stayed[s].sum(), WITNESSES * s.sum()) for s in sides):
        return np.inf
    enough = stayed.sum() > max(left.sum(), SHAKEN * len(points))
    return float(np.hypot(*np.median(moves[stayed], 0))) if enough else 0


class BoxMotion:
    """Measures how far the content of boxes moves from one picture to the next."""

    def __init__(self) -> None:
        self._before: Grey | None = None

    def moves(self, picture: Picture, boxes: Boxes, guesses: Values) -> Values:
        """N×2, for boxes in the picture before this one. A lost box moves as guessed."""
        scale = max(len(picture) / (4 * _ROWS), 1)
        before, self._before = self._before, (after := _grey(picture, scale))
        if before is None:
            return guesses
        moves = guesses.copy()
        for n, box in enumerate(boxes):
            width, height = box[2:] - box[:2]  # its sides hold background, and legs swing
            body = np.add(box, (0.25 * width, 0.1 * height, -0.25 * width, -0.35 * height))
            points = _grid(body / scale, 3, 5)
            flow, errors = _flow(before, after, points, guesses[n] / scale, levels=2)
            if (found := np.isfinite(errors)).sum() >= _FEWEST_POINTS:
                moves[n] = scale * np.median(flow[found], 0)
        return moves


def _grey(picture: Picture, scale: float) -> Grey:
    height, width = (max(round(side / scale), 1) for side in picture.shape[:2])
    return resized(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), height, width, cv2.INTER_AREA)


def _grid(box: Boxes, across: int, down: int) -> Values:
    """N×2: points spread evenly over the box."""
    shares = (np.indices((across, down)).reshape(2, -1).T + 0.5) / (across, down)
    return np.asarray(box[:2] + shares * (box[2:] - box[:2]))


def _flow(
    before: Grey, after: Grey, points: Values, guess: Values, levels: int
) -> tuple[Values, Values]:
    """How far each point has moved, and the mean error of its match: infinite if it is lost."""
    starts: Any = points.astype(np.float32, "C")
    ends, found, errors = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        starts,
        (points + guess).astype(np.float32, "C"),
        winSize=(7, 7),
        maxLevel=levels,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    shifts = np.asarray(np.reshape(ends, (-1, 2)) - points, float)
    return shifts, np.where(np.ravel(found), np.ravel(errors), np.inf)
