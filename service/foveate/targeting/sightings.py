"""The tracker's results and default budget. They need no OpenCV, so any client can import them."""

from dataclasses import dataclass

from foveate.camera.glimpse import Glimpse

BUDGET = 0.03
"""The share of each frame that a tracker reads by default."""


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
