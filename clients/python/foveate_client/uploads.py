"""An image as the bytes that are sent."""

import os
from pathlib import Path

from foveate.errors import ImageError
from foveate.images import ImageSource, read_scene
from foveate.images.writer import encode


def as_file(image: ImageSource) -> bytes:
    """A file goes as it is, and pixels go as a PNG."""
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if not isinstance(image, str | os.PathLike):
        return encode(read_scene(image))
    try:
        return Path(image).read_bytes()
    except OSError as error:
        raise ImageError(f"cannot open {image}: {error.strerror}") from error
