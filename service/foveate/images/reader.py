"""The one image reader."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from foveate.arrays import Picture
from foveate.errors import FoveateError, ImageError, TooLargeError
from foveate.extras import needs
from foveate.images import structure
from foveate.images.colour import to_srgb
from foveate.images.decoding import decoded, upright
from foveate.images.tensors import from_array
from foveate.options import MAX_SIDE

type ImageFile = str | os.PathLike[str] | bytes | bytearray | memoryview
type ImageSource = ImageFile | IO[bytes] | Image.Image | ArrayLike
"""A path, a file or its bytes, a PIL image, or an array or tensor."""

MAX_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF")
SIGNATURE = 32
"""The bytes at a file's start that tell its format."""
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftyphevx", b"ftypmif1", b"ftypmsf1")


def read_scene(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Picture:
    """The image as upright 8-bit sRGB on white. `max_pixels` bounds what is decoded."""
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        with open_image(source, max_pixels) as image:
            return read_scene(image)
    if isinstance(source, io.TextIOBase):
        raise ImageError("not an image: the file is open as text; open it with 'rb'")
    if hasattr(source, "read"):
        return read_scene(source.read(), max_pixels)
    if not isinstance(source, Image.Image):
        scene = from_array(source)
        check_limits(scene.shape[0], scene.shape[1])
        return scene
    check_limits(source.height, source.width)
    if source.mode == "I" and not source.format:
        raise ImageError("an image of mode I has no known range; convert it to L or I;16")
    with damage_named(source.format):
        return to_srgb(upright(decoded(source)))


@contextmanager
def open_image(
    source: ImageFile, max_pixels: int = MAX_PIXELS, every_frame: bool = False
) -> Iterator[Image.Image]:
    """Identify a file by its content and check its size, decoding nothing but its header."""
    with structure.RationedFile(_open_file(source)) as file:
        start = file.read(SIGNATURE)
        if not start:
            raise ImageError("the image is empty: it holds no bytes")
        if (kind := format_of(start)) is None:
            raise ImageError(
                f"not an image: expected {', '.join(FORMATS)} or HEIC, but it starts {start[:12]!r}"
            )
        with damage_named(kind):
            if kind == "TIFF":
                structure.check_tiff(file)
            image = Image.open(file, formats=[kind])
            check_limits(image.height, image.width, max_pixels)
            file.reads_left += 2 * image.height * image.width
            if every_frame and getattr(image, "is_animated", False):
                file.reads_left = math.inf
        yield image


def count_pixels(source: ImageFile, max_pixels: int = MAX_PIXELS) -> int:
    """What decoding a file would take, from its header. One past the limit is refused."""
    with open_image(source, max_pixels) as header:
        return header.height * header.width


def check_limits(height: int, width: int, max_pixels: float = math.inf) -> None:
    if not height or not width:
        raise ImageError(f"the image is empty: it is {height}×{width} pixels")
    if height * width > max_pixels or max(height, width) > MAX_SIDE:
        limit = f"{max_pixels:,} pixels" if height * width > max_pixels else f"{MAX_SIDE:,} a side"
        raise TooLargeError(
            f"the image is too large: {height}×{width} is past the limit of {limit}"
        )


def format_of(start: bytes) -> str | None:
    """Pillow's name for the format of a file that starts so, if it is one of ours."""
    if start[4:12] in _HEIF_BRANDS and b"avif" not in start:
        with needs("heif", "Convert this image to JPEG or PNG: reading HEIC"):
            import pillow_heif
        pillow_heif.register_heif_opener()
        return "HEIF"
    Image.preinit()
    for kind in FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        if (accepts := Image.OPEN[kind][1]) and accepts(start) is True:
            return kind
    return None


@contextmanager
def damage_named(kind: str | None) -> Iterator[None]:
    try:
        yield
    except FoveateError, MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLargeError(f"the image is too large: {error}") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"the {kind} image is cut short or damaged in its header") from error
    except Exception as error:  # on damaged data, decoders raise errors of every class
        raise ImageError(f"the {kind or 'given'} image is cut short or damaged: {error}") from error


def _open_file(source: ImageFile) -> Any:
    """A raw file that can seek. A pipe cannot, so it is read whole."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    try:
        if (file := io.FileIO(source)).seekable():
            return file
        with file:
            return io.BytesIO(file.readall())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ImageError(f"cannot open {source!s:.300}: {cause}") from error
