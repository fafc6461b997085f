"""The one image reader."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from numpy.typing import ArrayLike
from PIL import ExifTags, Image, UnidentifiedImageError

from foveate.arrays import Picture
from foveate.errors import FoveateError, ImageError, TooLargeError
from foveate.extras import needs
from foveate.images.colour import to_srgb
from foveate.images.tensors import from_array
from foveate.options import MAX_SIDE

ImageFile: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
ImageSource: TypeAlias = ImageFile | IO[bytes] | Image.Image | ArrayLike
"""A path, a file or its bytes, a PIL image, or an array or tensor."""

MAX_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftyphevx", b"ftypmif1", b"ftypmsf1")


def read_scene(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Picture:
    """The image as upright 8-bit sRGB on white. `max_pixels` bounds what is decoded."""
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        with open_image(source, max_pixels) as image:
            return read_scene(image)
    if isinstance(source, io.IOBase):
        return read_scene(source.read(), max_pixels)
    if not isinstance(source, Image.Image):
        scene = from_array(source)
        check_limits(scene.shape[0], scene.shape[1])
        return scene
    check_limits(source.height, source.width)
    if source.mode == "I" and not source.format:
        raise ImageError("an image of mode I has no known range; convert it to L or I;16")
    with damage_named(source.format):
        # Pillow leaves a PNG's colour key at the file's own depth, which only the tile records.
        tiles = getattr(source, "tile", None)
        raw_mode = tiles[0].args if tiles and source.format == "PNG" else None
        source.load()
        # Not exif_transpose, which also rewrites the other tags, and fails on a mistyped one.
        turn = _TURNS.get(source.getexif().get(ExifTags.Base.Orientation, 1))
        return to_srgb(source.copy() if turn is None else source.transpose(turn), raw_mode)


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


def check_limits(height: int, width: int, max_pixels: float = math.inf) -> None:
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
