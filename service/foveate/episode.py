"""The one loop: an observer looks through a camera until its budget is spent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.images import ImageSource, read_scene
from foveate.images.framing import frame
from foveate.observer.models import ModelSource
from foveate.observer.observer import Observer
from foveate.observer.policies import Policy
from foveate.observer.presets import PresetSource


class Readable(Protocol):
    """A camera, simulated or real."""

    height: int
    width: int

    def read(self, readout: Readout) -> Glimpse: ...


@dataclass(frozen=True, eq=False)
class Result:
    """A picture, and the glimpses that it was made from."""

    image: Picture
    glimpses: tuple[Glimpse, ...]

    @property
    def pixels_read(self) -> int:
        return sum(glimpse.readout.cost for glimpse in self.glimpses)

    @property
    def share(self) -> float:
        """The pixels read ÷ the scene's pixels."""
        return float(self.pixels_read / (self.image.shape[0] * self.image.shape[1]))


def saccades(camera: Readable, observer: Observer) -> Iterator[Glimpse]:
    """Run the loop, and give each glimpse once the observer has seen it."""
    while (readout := observer.next_readout()) is not None:
        observer.see(glimpse := camera.read(readout))
        yield glimpse


def run(camera: Readable, observer: Observer) -> Result:
    """Run the loop to its end."""
    glimpses = tuple(saccades(camera, observer))
    return Result(observer.reconstruct(), glimpses)


def reconstruct(
    image: ImageSource,
    budget: float | None = None,
    preset: PresetSource = "default",
    seed: int = 0,
    *,
    size: int | None = None,
    models: ModelSource = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    shake: int = 0,
) -> Result:
    """Read `budget` of an image's pixels through a simulated camera, and rebuild it from them.

    `size` first resizes and crops the image as a classifier would. `noise` and `shake` are the
    `Camera`'s options; the others are the `Observer`'s.
    """
    camera = Camera(frame(read_scene(image), size), noise, shake, seed)
    return run(camera, Observer(camera.height, camera.width, budget, preset, seed, models, policy))
