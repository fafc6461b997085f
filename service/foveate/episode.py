"""The one loop: an observer looks through a camera until its budget is spent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Protocol

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.camera.windows import Window, Windows
from foveate.images import ImageSource
from foveate.images.clips import FrameSource, frames_of
from foveate.ledger import Totals
from foveate.observer.observer import Observer, VideoObserver
from foveate.observer.protocol import ObserverProtocol
from foveate.options import Options, takes_options


class Readable(Protocol):
    """A camera, simulated or real."""

    height: int
    width: int

    def read(self, readout: Readout) -> Glimpse: ...


@dataclass(frozen=True, eq=False)
class Result:
    """A picture, the glimpses that it was made from, and the multiply-adds that it took."""

    image: Picture
    glimpses: tuple[Glimpse, ...]
    operations: int = field(default=0, kw_only=True)

    @property
    def totals(self) -> Totals:
        return replace(Totals.of(self.glimpses), operations=self.operations)

    @property
    def pixels_read(self) -> int:
        return sum(glimpse.readout.cost for glimpse in self.glimpses)

    @property
    def windows(self) -> tuple[Window, ...]:
        """The rectangles that were read more finely than the overview, by a `windows` preset."""
        readouts = (each.readout for each in self.glimpses if isinstance(each.readout, Windows))
        return tuple(window for readout in readouts for window in readout.rectangles)

    @property
    def share(self) -> float:
        """The pixels read ÷ the scene's pixels."""
        return float(self.pixels_read / (self.image.shape[0] * self.image.shape[1]))


def saccades(camera: Readable, observer: ObserverProtocol) -> Iterator[Glimpse]:
    """The loop. It gives each glimpse once the observer has seen it."""
    while (readout := observer.next_readout()) is not None:
        observer.see(glimpse := camera.read(readout))
        yield glimpse


def result_of(observer: Observer, glimpses: tuple[Glimpse, ...]) -> Result:
    picture = observer.reconstruct()
    return Result(picture, glimpses, operations=observer.operations)


def run(camera: Readable, observer: Observer) -> Result:
    """Run the loop to its end."""
    return result_of(observer, tuple(saccades(camera, observer)))


def pair[O](image: ImageSource, kind: Callable[..., O], options: Options) -> tuple[Camera, O]:
    """A simulated camera on the image, and an observer of this `kind` for it."""
    camera = Camera(image, options=options, borrow=True)
    return camera, kind(camera.height, camera.width, options=options)


def each_frame[O: ObserverProtocol](
    frames: FrameSource, kind: Callable[..., O], options: Options
) -> Iterator[tuple[Camera, O]]:
    """One camera and its observer, moved on to each frame in turn."""
    scenes = frames_of(frames, options)
    if (first := next(scenes, None)) is None:
        return
    camera, observer = pair(first, kind, options)
    yield camera, observer
    for scene in scenes:
        camera.advance(scene)
        observer.advance()
        yield camera, observer


@takes_options("budget", "preset", "seed")
def reconstruct(image: ImageSource, options: Options) -> Result:
    """Read `budget` of an image's pixels through a simulated camera, and rebuild it from them."""
    return run(*pair(image, Observer, options))


@takes_options("budget", "preset", "seed")
def reconstruct_video(frames: FrameSource, options: Options) -> Iterator[Result]:
    """A result for each frame, as it comes. `frames` may also name a video or an animation.

    `budget` is the share of each frame's pixels to read, by default 0.05.
    """
    return starmap(run, each_frame(frames, VideoObserver, options))
