"""The tracker's results and defaults. They need no OpenCV, so any client can import them."""

from dataclasses import dataclass

from foveate.camera.glimpse import Glimpse

BUDGET = 0.03
"""The share of each frame that a tracker reads by default."""

EVERY, THRESHOLD = 5, 0.7
"""By default a model runs once in so many frames, and its boxes count from this score."""


@dataclass(frozen=True)
class Sighting:
    """One track in one frame, in the scene's pixels."""

    id: int
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Tracked:
    """One frame: all that was read of it, and the tracks in it."""

    glimpse: Glimpse
    sightings: tuple[Sighting, ...]

    def mot(self) -> str:
        """The frame's lines of MOTChallenge text, in which frames and pixels count from 1."""
        return "".join(
            f"{self.glimpse.frame + 1},{each.id},{each.left + 1:.2f},{each.top + 1:.2f},"
            f"{each.width:.2f},{each.height:.2f},1,-1,-1,-1\n"
            for each in self.sightings
        )
