"""What the loop needs of an observer, and what an `Observer` needs of a preset."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout
from foveate.camera.superpixels import Fovea
from foveate.camera.windows import View, Window
from foveate.errors import OptionError, ReadoutError
from foveate.observer.networks.models import Models
from foveate.options import Options
from foveate.profiles import Profile


class ObserverProtocol(Protocol):
    """A state machine with no I/O: an `Observer`, a tracker, a template finder or a searcher."""

    def next_readout(self) -> Readout | None:
        """What to read next, or None when this frame is done. The same until a glimpse is seen."""

    def see(self, glimpse: Glimpse) -> None:
        """Take in a glimpse."""

    def advance(self) -> None:
        """Begin the next frame."""


@dataclass(frozen=True)
class ObserverConfig:
    """All that a gaze is told. `allowance` is the samples that it may read of each frame."""

    height: int
    width: int
    allowance: int
    options: Options
    models: Models
    video: bool = False

    @property
    def profile(self) -> Profile:
        return self.options.camera


class Gaze(ABC):
    """One preset's work on one frame: it plans readouts, absorbs glimpses and gives a picture.

    It plans and absorbs in RGB, whatever the camera's colour filter.
    """

    exposures = 1
    """The most glimpses that it takes of a frame. They share the frame's time equally."""

    def __init__(self, config: ObserverConfig) -> None:
        self.config = config

    @abstractmethod
    def readouts(self, allowance: int) -> Iterator[Readout]:
        """Spend up to `allowance` more samples. Each glimpse is absorbed before the next."""

    @abstractmethod
    def absorb(self, glimpse: Glimpse) -> None:
        """Take in a glimpse, whether or not this gaze asked for it."""

    @abstractmethod
    def picture(self) -> Picture:
        """The best picture that the glimpses so far give."""

    def views(self) -> list[View]:
        """What was read, as small pictures of windows, the whole scene's first."""
        return [View(Window(0, 0, self.config.width, self.config.height, 1), self.picture())]

    def steps(self, allowance: int) -> Iterator[Iterable[Readout]]:
        """The readouts, in the groups after which early stop may end. By default, one each."""
        return ([readout] for readout in self.readouts(allowance))

    def need(self) -> float | None:
        """After the first glimpse, how busy the scene is; None if it can use no other allowance."""
        return None

    def readout_at(self, fovea: Fovea) -> Readout:
        """The readout that looks where the caller says, if the sensor can."""
        raise OptionError("this preset places its own foveae; look without one")

    def colours(self) -> Colours:
        """What the samples of its next readout are to hold."""
        return Colours.RGB if self.config.profile.colour_filter == "rgb" else Colours.GREY

    def next_frame(self) -> Gaze | None:
        """A gaze that carries this one's memory into the next frame, or None to start afresh."""
        return None


def readout_of[R: Readout](glimpse: Glimpse, kind: type[R]) -> R:
    """The glimpse's readout, if it is from the sensor that the gaze understands."""
    if not isinstance(glimpse.readout, kind):
        raise ReadoutError(
            f"this observer takes glimpses of the {kind.sensor} sensor, got one of the "
            f"{glimpse.readout.sensor} sensor; give it the preset and budget that made the glimpse"
        )
    return glimpse.readout


def check_asked(asker: str, glimpse: Glimpse, asked: Readout | None) -> None:
    if glimpse.readout != asked:
        raise ReadoutError(f"a {asker} takes only the glimpse that it asked for")
