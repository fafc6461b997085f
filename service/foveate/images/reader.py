"""The one image reader: any input becomes the scene."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image

from foveate.arrays import Picture
from foveate.errors import ImageError, ImageWarning, TooLargeError
from foveate.images.mosaics import Mosaic, develop, is_scene
from foveate.images.stills import limits
from foveate.images.stills.colour import coding_of, to_srgb, upright
from foveate.images.stills.damage import refusing_damage
from foveate.images.stills.decoding import bytes_of, decode, is_unread
from foveate.images.stills.formats import FORMATS, SIGNATURE, format_of, read_header
from foveate.images.stills.raster import Raster, Warn, to_image, to_mosaic
from foveate.images.tensors import from_array, samples_of
from foveate.options import MAX_SIDE

type ImageFile = str | os.PathLike[str] | bytes | bytearray | memoryview
type ImageSource = ImageFile | IO[bytes] | Image.Image | ArrayLike
"""A path, a file or its bytes, a PIL image, or an array or tensor."""

MAX_PIXELS = 50_000_000


def python_warning(message: str) -> None:
    warnings.warn(message, ImageWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


def read_scene(
    source: ImageSource,
    max_pixels: int = MAX_PIXELS,
    *,
    bit_depth: int | None = None,
    mosaic: str | None = None,
    warn: Warn = python_warning,
) -> Picture:
    """The image as upright 8-bit sRGB on white. `max_pixels` bounds what is decoded.

    `bit_depth` is the number of bits in use, where samples have more than 8 and the file declares
    no range. A sample that does not fit in it is an error. Without it, `warn` is told when such
    samples never leave the lowest sixteenth of their range.

    With `mosaic`, a Bayer pattern such as "RGGB", the image is a bare raw mosaic.
    """
    if mosaic and not is_scene(source):
        return develop(read_mosaic(source, max_pixels, bit_depth=bit_depth, warn=warn), mosaic)
    with _opened(source, max_pixels) as image:
        if isinstance(image, np.ndarray):
            return from_array(image, bit_depth, warn)
        picture, coding = decode(image), coding_of(image)
        if isinstance(picture, Raster):
            picture = to_image(picture, bit_depth, warn, coding)
        return to_srgb(upright(picture, image), None if coding else image.info.get("icc_profile"))


def read_mosaic(
    source: ImageSource, max_pixels: int = MAX_PIXELS, *, bit_depth: int | None, warn: Warn
) -> Mosaic:
    """A bare raw mosaic, upright. It holds linear light, whatever colour profile its file has."""
    with _opened(source, max_pixels) as image:
        if isinstance(image, np.ndarray):
            return to_mosaic(Raster.of(image), bit_depth, warn)
        if not isinstance(raster := decode(image), Raster):
            raster = Raster.of(np.asarray(raster if raster.mode == "L" else raster.convert("RGB")))
        return np.asarray(upright(Image.fromarray(to_mosaic(raster, bit_depth, warn)), image))


@contextmanager
def _opened(source: ImageSource, max_pixels: int) -> Iterator[Image.Image | NDArray[Any]]:
    """An image that is ready to be decoded, or the H×W×C samples of an array or tensor."""
    if isinstance(source, io.TextIOBase):
        raise ImageError("not an image: the file is open as text; open it with 'rb'")
    if isinstance(source, Image.Image):
        source = _dng_bytes(source) or source
    if hasattr(source, "read"):
        source = source.read()
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        with open_image(source, max_pixels) as image, refusing_damage(image.format):
            yield image
    elif isinstance(source, Image.Image):
        check_limits(source.height, source.width)
        if source.mode == "I" and not source.format:
            raise ImageError("an image of mode I has no known range; convert it to L or I;16")
        with refusing_damage(source.format):
            yield _with_colour_codes(source)
    else:
        samples = samples_of(source)
        check_limits(*samples.shape[:2])
        yield samples


def _dng_bytes(image: Any) -> bytes | None:
    """The file, if it is a DNG. Pillow opens one as a TIFF, and would give only its preview."""
    is_dng = ExifTags.Base.DNGVersion in getattr(image, "tag_v2", ())
    return bytes_of(image) if is_dng and is_unread(image) else None


def _with_colour_codes(image: Any) -> Any:
    """Gives a caller's image what Pillow overlooked in its header, while its file is still open."""
    if image.format in ("PNG", "AVIF", "JPEG2000") and is_unread(image) and not image.tell():
        stated = read_header(image.fp, image.format).info
        image.info |= {name: stated[name] for name in stated.keys() & {"cicp", "sbit", "bit_depth"}}
    return image


@contextmanager
def open_image(
    source: ImageFile, max_pixels: int = MAX_PIXELS, every_frame: bool = False
) -> Iterator[Image.Image]:
    """Identify a file by its content and check its size, decoding nothing but its header."""
    with limits.RationedFile(_open_file(source)) as file:
        start = file.read(SIGNATURE)
        if not start:
            raise ImageError("the image is empty: it holds no bytes")
        if (kind := format_of(start)) is None:
            raise ImageError(
                f"not an image: expected one of {', '.join(FORMATS)}, but it starts {start[:12]!r}"
            )
        if kind == "GIF":
            file.reads_left += limits.MAX_GIF_READS
        with refusing_damage(kind):
            image = read_header(file, kind)
            check_limits(image.height, image.width, max_pixels)
            file.reads_left += 2 * image.height * image.width
            if every_frame and getattr(image, "is_animated", False):
                file.reads_left = math.inf
        yield image


def count_pixels(source: ImageFile, max_pixels: int = MAX_PIXELS) -> int:
    """A file's pixels, from its header. A file with more than `max_pixels` is refused."""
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
