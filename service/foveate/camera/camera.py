"""The camera: the one holder of the scene."""

import math

import numpy as np

from foveate.arrays import Picture, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.photosites import Photosites
from foveate.camera.readout import Readout, check_size
from foveate.errors import OptionError
from foveate.images import ImageSource, read_scene
from foveate.ledger import Ledger
from foveate.options import check_noise, check_seed, check_shake

SHAKE_ERROR = 6.0
"""The grey levels by which one pixel of shake moves a typical sample in a fovea."""


class Camera:
    """Answers readouts with glimpses, and counts every sample in its `ledger`.

    `noise` is the standard deviation of the read noise on each sample, in grey levels. With
    `shake`, each glimpse after a frame's first is displaced by up to so many pixels on each axis.
    """

    def __init__(
        self, image: ImageSource, noise: float = 0.0, shake: int = 0, seed: int = 0
    ) -> None:
        self.noise, self.shake = check_noise(noise), check_shake(shake)
        self.ledger = Ledger()
        self.frame = 0
        self._random = np.random.default_rng(check_seed(seed))
        self._photosites = Photosites(_own(image))
        self._exposed = False
        self.height, self.width, _ = self._photosites.pixels.shape

    def advance(self, image: ImageSource) -> None:
        """Move on to the next frame of a video."""
        scene = _own(image)
        if scene.shape[:2] != (self.height, self.width):
            raise OptionError(
                f"frame {self.frame + 1} is {scene.shape[0]}×{scene.shape[1]}, "
                f"but the frames before it are {self.height}×{self.width}"
            )
        self._photosites, self._exposed = Photosites(scene), False
        self.frame += 1

    def read(self, readout: Readout) -> Glimpse:
        """Make one exposure."""
        check_size((readout.height, readout.width), (self.height, self.width))
        shaken = self.shake and self._exposed
        levels = readout.measure(Photosites(self._displaced()) if shaken else self._photosites)
        if self.noise:
            channels = 1 if self._photosites.prepared(is_grey) else 3  # grey stays grey
            levels += self.noise * self._random.standard_normal((len(levels), channels), np.float32)
        samples = np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)
        self._exposed = True
        self.ledger.record(readout, self.frame)
        return Glimpse(
            readout, samples, self.frame, math.hypot(self.noise, SHAKE_ERROR * self.shake)
        )

    def _displaced(self) -> Picture:
        down, across = self._random.integers(-self.shake, self.shake + 1, 2)
        rows, columns = np.arange(self.height) + down, np.arange(self.width) + across
        moved: Picture = self._photosites.pixels.take(rows, 0, mode="clip")
        return np.asarray(moved.take(columns, 1, mode="clip"))


def _own(image: ImageSource) -> Picture:
    """The scene, safe from a caller who fills the same buffer again."""
    scene = read_scene(image)
    return scene.copy() if scene.flags.writeable else scene
