"""The one image reader."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError

from foveate.arrays import Picture
from foveate.errors import FoveateError, ImageError, TooLargeError
from foveate.extras import needs
from foveate.images.colour import to_srgb
from foveate.images.tensors import from_array
from foveate.options import MAX_SIDE

ImageFile: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
ImageSource: TypeAlias = ImageFile | Image.Image | ArrayLike
"""A path, a file's bytes, a PIL image, or an array or tensor."""

MAX_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftyphevx", b"ftypmif1", b"ftypmsf1")


def read_scene(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Picture:
    """The image as upright 8-bit sRGB on white. `max_pixels` bounds what is decoded."""
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        with open_image(source, max_pixels) as image:
            return read_scene(image)
    if not isinstance(source, Image.Image):
        scene = from_array(source)
        check_limits(scene.shape[0], scene.shape[1], scene.size)
        return scene
    check_limits(source.height, source.width, source.height * source.width)
    with damage_named(source.format):
        # Pillow leaves a PNG's colour key at the file's own depth, which only the tile records.
        tiles = getattr(source, "tile", None)
        raw_mode = tiles[0].args if tiles and source.format == "PNG" else None
        return to_srgb(ImageOps.exif_transpose(source), raw_mode)


@contextmanager
def open_image(source: ImageFile, max_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """Identify a file by its content and check its size, decoding nothing but its header."""
    with _open_file(source) as file:
        start = file.read(32)
        if not start:
            raise ImageError("the image is empty: it holds no bytes")
        kind = _format(start)
        with damage_named(kind):
            image = Image.open(file, formats=[kind])
        check_limits(image.height, image.width, max_pixels)
        yield image


def check_limits(height: int, width: int, max_pixels: int) -> None:
    if not height or not width:
        raise ImageError(f"the image is empty: it is {height}×{width} pixels")
    if height * width > max_pixels or max(height, width) > MAX_SIDE:
        limit = f"{max_pixels:,} pixels" if height * width > max_pixels else f"{MAX_SIDE:,} a side"
        raise TooLargeError(
            f"the image is too large: {height}×{width} is past the limit of {limit}"
        )


def _open_file(source: ImageFile) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    try:
        return Path(source).open("rb")
    except OSError as error:
        raise ImageError(f"cannot open {source}: {error.strerror}") from error


def _format(start: bytes) -> str:
    if start[4:12] in _HEIF_BRANDS and b"avif" not in start:
        with needs("heif", "Reading HEIC"):
            import pillow_heif
        pillow_heif.register_heif_opener()
        return "HEIF"
    Image.preinit()
    for kind in FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        if (accepts := Image.OPEN[kind][1]) and accepts(start) is True:
            return kind
    raise ImageError(
        f"not an image: expected {', '.join(FORMATS)} or HEIC, but it starts {start[:12]!r}"
    )


@contextmanager
def damage_named(kind: str | None) -> Iterator[None]:
    try:
        yield
    except (FoveateError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLargeError(f"the image is too large: {error}") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"the {kind} image is cut short or damaged in its header") from error
    except Exception as error:  # on damaged data, decoders raise errors of every class
        raise ImageError(f"the {kind or 'given'} image is cut short or damaged: {error}") from error
