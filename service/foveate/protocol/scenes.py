"""The scenes that messages carry or describe."""

from typing import NamedTuple

from foveate.arrays import Picture
from foveate.images.framing import frame
from foveate.images.reader import check_limits, count_pixels, read_scene
from foveate.protocol.requests import Advance, Open


class Weight(NamedTuple):
    """The pixels that are decoded for a message, and those of the scene that is then kept."""

    decoded: int
    kept: int

    @classmethod
    def of(cls, decoded: int, size: int | None, max_pixels: int) -> Weight:
        """For an image that is framed to `size`, which may not take it past the limit."""
        if size:
            check_limits(size, size, max_pixels)
        return cls(decoded, size**2 if size else decoded)


def weigh(request: Open | Advance, options: Open, max_pixels: int) -> Weight:
    """Refuse a scene that is too large, from no more than its file's header."""
    if request.payload is None:
        height, width = options.height or 1, options.width or 1
        check_limits(height, width, max_pixels)
        return Weight(0, height * width)
    return Weight.of(count_pixels(request.payload, max_pixels), options.size, max_pixels)


def scene_of(file: bytes, size: int | None, max_pixels: int) -> Picture:
    """The image in a file, framed to `size` if there is one."""
    return frame(read_scene(file, max_pixels), size)
