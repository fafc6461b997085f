"""The windows sensor: a few rectangles in one exposure, each evenly binned in its own way.

Samples come window by window, each in row order. The geometry in bytes is, for each window,
`left u16 | top u16 | width u16 | height u16 | bin u16`.
"""

import struct
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from foveate.arrays import Levels, Picture, Samples
from foveate.camera.bins import EvenBins
from foveate.camera.readout import Photosites, Readout, register_sensor
from foveate.errors import ReadoutError
from foveate.light import Floats

MAX_WINDOWS = 8
_GEOMETRY = struct.Struct("<5H")


@dataclass(frozen=True)
class Window:
    """A rectangle of the scene in pixels, and the side of the bins that it is read in."""

    left: int
    top: int
    width: int
    height: int
    bin: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def count(self) -> int:
        """The samples that it takes."""
        return -(-self.height // self.bin) * -(-self.width // self.bin)

    @property
    def bins(self) -> EvenBins:
        return EvenBins.of_side(self.height, self.width, self.bin)


class View(NamedTuple):
    """A window, and its samples as a small picture."""

    window: Window
    picture: Picture

    def paste(self, scene: Picture, resampling: Image.Resampling) -> None:
        """Enlarge it into its place in a picture of the scene."""
        window = self.window
        place = scene[window.top : window.bottom, window.left : window.right]
        place[:] = window.bins.enlarge(self.picture, resampling)


@register_sensor("windows")
@dataclass(frozen=True, eq=False)
class Windows(Readout):
    """Up to eight windows. Where they overlap, the pixels are read and counted for each."""

    rectangles: tuple[Window, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < len(self.rectangles) <= MAX_WINDOWS:
            raise ReadoutError(f"expected 1 to {MAX_WINDOWS} windows, got {len(self.rectangles)}")
        for each in self.rectangles:
            across = 0 <= each.left < each.right <= self.width
            if not (across and 0 <= each.top < each.bottom <= self.height and 0 < each.bin < 2**16):
                raise ReadoutError(f"{each} does not fit a scene of {self.height}×{self.width}")

    @property
    def count(self) -> int:
        return sum(each.count for each in self.rectangles)

    @property
    def rows_read(self) -> int:
        return sum(rows for rows, _ in self.grids)

    @property
    def windows(self) -> int:
        return len(self.rectangles)

    @property
    def bin_sides(self) -> list[int]:
        return [each.bin for each in self.rectangles]

    @property
    def grids(self) -> list[tuple[int, int]]:
        return [grid for each in self.rectangles for grid in each.bins.grids]

    def areas(self) -> Floats:
        areas = np.array([each.bins.areas() for each in self.rectangles], np.float32)
        return areas.repeat([each.count for each in self.rectangles])[:, None]

    def measure(self, photosites: Photosites) -> Levels:
        return np.concatenate(
            [each.bins.measure_at(photosites, each.top, each.left) for each in self.rectangles]
        )

    def views(self, samples: Samples) -> list[View]:
        return list(map(View, self.rectangles, self.on_grids(samples), strict=True))

    def draw(self, samples: Samples) -> Picture:
        picture = np.zeros((self.height, self.width, 3), np.uint8)
        for view in sorted(self.views(samples), key=lambda view: -view.window.bin):
            view.paste(picture, Image.Resampling.NEAREST)
        return picture

    def pack(self) -> bytes:
        return b"".join(_GEOMETRY.pack(*astuple(each)) for each in self.rectangles)

    @classmethod
    def unpack(cls, height: int, width: int, geometry: bytes) -> Self:
        # One more than the limit is enough to refuse, however long the message is.
        packed = _GEOMETRY.iter_unpack(geometry[: (MAX_WINDOWS + 1) * _GEOMETRY.size])
        return cls(height, width, tuple(Window(*each) for each in packed))
