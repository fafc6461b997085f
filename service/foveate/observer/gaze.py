"""What a preset does for an observer: one way of looking at one scene."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from foveate.arrays import Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.errors import ReadoutError
from foveate.observer.models import Models
from foveate.observer.policies import Policy


@dataclass(frozen=True)
class Brief:
    """All that an observer is told before it looks."""

    height: int
    width: int
    allowance: int
    seed: int
    models: Models
    policy: Policy | None


class Gaze(Protocol):
    """A sensor, a policy and a reconstructor that work together."""

    def readouts(self, allowance: int) -> Iterator[Readout]:
        """Spend so many more samples. Each glimpse is absorbed before the next is asked for."""

    def readout_at(self, fovea: Fovea) -> Readout:
        """The readout that looks where the caller says."""

    def absorb(self, glimpse: Glimpse) -> None:
        """Take in a glimpse, whether or not this gaze asked for it."""

    def picture(self) -> Picture:
        """The best picture that the glimpses so far give."""


@runtime_checkable
class Stepped(Protocol):
    """A gaze with a plan of its own for early stop. Of any other, each glimpse is a step."""

    def steps(self) -> Iterator[Iterable[Readout]]:
        """Spend the whole allowance in steps, each of which ends with a better picture."""


def readout_of[R: Readout](glimpse: Glimpse, kind: type[R]) -> R:
    """The glimpse's readout, if it is from the sensor that the gaze understands."""
    if not isinstance(glimpse.readout, kind):
        raise ReadoutError(
            f"this observer takes glimpses of the {kind.sensor} sensor, got one of the "
            f"{glimpse.readout.sensor} sensor; give it the preset and budget that made the glimpse"
        )
    return glimpse.readout
