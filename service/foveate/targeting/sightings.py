"""Tracks in a video as plain data, which a stream's client can hold without the tracker's extra."""

from dataclasses import dataclass

from foveate.camera.glimpse import Glimpse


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
