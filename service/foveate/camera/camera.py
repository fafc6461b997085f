"""The camera: the one holder of the scene."""

import cmath
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from foveate.arrays import Picture, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.physics import check_readable, moved, sense, shifted
from foveate.camera.readout import Photosites, Readout, check_size
from foveate.cancellation import checkpoint
from foveate.errors import OptionError
from foveate.images import ImageSource, read_scene
from foveate.images.framing import frame
from foveate.images.reader import MAX_PIXELS, python_warning
from foveate.images.stills.raster import Warn
from foveate.ledger import Ledger
from foveate.light import CURVES, through_bayer, to_bytes
from foveate.options import Options, Part, takes_options

SHAKE_ERROR = 6.0
"""The grey levels by which one pixel of shake moves a typical sample in a fovea."""


class Camera:
    """Answers readouts with glimpses, and counts every sample in its `ledger`.

    It copies an array that the caller could fill again, unless it may `borrow` it for the frame.
    """

    @takes_options("noise", "shake", "seed", parts=Part.CAMERA)
    def __init__(self, image: ImageSource, options: Options, *, borrow: bool = False) -> None:
        self.options, self.profile, self._borrow = options, options.camera, borrow
        self.ledger = Ledger()
        self.frame = 0
        self._random = np.random.default_rng(options.seed)
        self._begin_frame(scene := self._own(image))
        self.height, self.width, _ = scene.shape

    def advance(self, image: ImageSource) -> None:
        """Move on to the next frame of a video."""
        scene = self._own(image)
        if scene.shape[:2] != (self.height, self.width):
            raise OptionError(
                f"frame {self.frame + 1} is {scene.shape[0]}×{scene.shape[1]}, "
                f"but the frames before it are {self.height}×{self.width}"
            )
        self._begin_frame(scene)
        self.frame += 1

    def read(self, readout: Readout) -> Glimpse:
        """Make one exposure."""
        checkpoint()
        check_size((readout.height, readout.width), (self.height, self.width))
        check_readable(readout, profile := self.profile)
        drift = self.options.shake + profile.motion * self._time
        exact = readout.measure(self._exposed(readout.exposure))
        levels, noise = sense(exact, readout, profile, self._random)
        if self.options.noise:
            grey = is_grey(self._scene)  # grey stays grey
            shape = (len(levels), 1) if grey else levels.shape
            levels += self.options.noise * self._random.standard_normal(shape, np.float32)
        self._time += readout.exposure + profile.latency
        self.ledger.record(readout, self.frame)
        noise = min(math.hypot(self.options.noise, SHAKE_ERROR * drift, noise), 255)
        return Glimpse(readout, to_bytes(levels), self.frame, noise, profile.coding)

    def _begin_frame(self, scene: Picture) -> None:
        self._scene = scene
        self._still = self._photosites()
        self._time = 0.0
        """When the next exposure begins, in frames. At 0.5 the scene has no shift."""
        turn = self._random.uniform(0, math.tau) if self.profile.motion else 0
        self._velocity = cmath.rect(self.profile.motion, turn)

    def _exposed(self, exposure: float) -> Photosites:
        """The scene as it is during the next exposure."""
        effects, shake = [], self.options.shake
        if shake and self._time:
            down, across = self._random.integers(-shake, shake + 1, 2).tolist()
            effects.append(partial(shifted, down=down, across=across))
        start = self._velocity * (self._time - 0.5)
        end = start + self._velocity * exposure
        if self._velocity:
            effects.append(partial(moved, start=start, end=end))
        reach = shake + math.ceil(max(abs(start), abs(end)))
        return self._photosites(*effects, reach=reach) if effects else self._still

    def _photosites(self, *effects: Callable[[Picture], Picture], reach: int = 0) -> Photosites:
        if self.profile.colour_filter == "bayer":
            effects += (through_bayer,)
        return Photosites(self._scene, CURVES[self.profile.coding], effects, reach)

    def _own(self, image: ImageSource) -> Picture:
        scene = load_scene(image, self.options)
        return scene.copy() if scene.flags.writeable and not self._borrow else scene


def load_scene(
    image: ImageSource, options: Options, max_pixels: int = MAX_PIXELS, warn: Warn = python_warning
) -> Picture:
    """The image, read and framed as the options say."""
    scene = read_scene(
        image, max_pixels, bit_depth=options.bit_depth, mosaic=options.mosaic, warn=warn
    )
    return frame(scene, options.size)
