"""The camera: the one holder of the scene."""

import math

import numpy as np

from foveate.arrays import Picture, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Photosites, Readout, check_size
from foveate.errors import OptionError
from foveate.images import ImageSource, read_scene
from foveate.images.framing import frame
from foveate.images.reader import MAX_PIXELS, python_warning
from foveate.images.stills.raster import Warn
from foveate.ledger import Ledger
from foveate.options import Options, Part, takes_options

SHAKE_ERROR = 6.0
"""The grey levels by which one pixel of shake moves a typical sample in a fovea."""


class Camera:
    """Answers readouts with glimpses, and counts every sample in its `ledger`."""

    @takes_options("noise", "shake", "seed", parts=Part.CAMERA)
    def __init__(self, image: ImageSource, options: Options) -> None:
        self.options = options
        self.ledger = Ledger()
        self.frame = 0
        self._random = np.random.default_rng(options.seed)
        self._photosites = Photosites(self._own(image))
        self._exposed = False
        self.height, self.width, _ = self._photosites.pixels.shape

    def advance(self, image: ImageSource) -> None:
        """Move on to the next frame of a video."""
        scene = self._own(image)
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
        shaken = self.options.shake and self._exposed
        levels = readout.measure(Photosites(self._displaced()) if shaken else self._photosites)
        if self.options.noise:
            channels = 1 if self._photosites.prepared(is_grey) else 3  # grey stays grey
            levels += self.options.noise * self._random.standard_normal(
                (len(levels), channels), np.float32
            )
        samples = np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)
        self._exposed = True
        self.ledger.record(readout, self.frame)
        return Glimpse(
            readout,
            samples,
            self.frame,
            math.hypot(self.options.noise, SHAKE_ERROR * self.options.shake),
        )

    def _displaced(self) -> Picture:
        down, across = self._random.integers(-self.options.shake, self.options.shake + 1, 2)
        rows, columns = np.arange(self.height) + down, np.arange(self.width) + across
        moved: Picture = self._photosites.pixels.take(rows, 0, mode="clip")
        return np.asarray(moved.take(columns, 1, mode="clip"))

    def _own(self, image: ImageSource) -> Picture:
        """The scene, copied if the caller could fill the same buffer again."""
        scene = load_scene(image, self.options)
        return scene.copy() if scene.flags.writeable else scene


def load_scene(
    image: ImageSource, options: Options, max_pixels: int = MAX_PIXELS, warn: Warn = python_warning
) -> Picture:
    """The image, read and framed as the options say."""
    return frame(
        read_scene(image, max_pixels, bit_depth=options.bit_depth, warn=warn), options.size
    )
