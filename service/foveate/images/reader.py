"""The one image reader."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import PIL.ImageFile
from numpy.typing import ArrayLike
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import FoveateError, ImageError, ImageWarning, TooLargeError
from foveate.images import deep, pillow, structure
from foveate.images.colour import coding_of, raster_of, to_srgb
from foveate.images.decoding import decoded, upright
from foveate.images.formats import FORMATS, SIGNATURE, format_of, read_header
from foveate.images.stills.raster import Warn, to_image
from foveate.images.tensors import from_array
from foveate.options import MAX_SIDE

__all__ = [
    "MAX_PIXELS",
    "SIGNATURE",
    "ImageSource",
    "check_limits",
    "count_pixels",
    "damage_named",
    "format_of",
    "open_image",
    "python_warning",
    "read_scene",
]

type ImageFile = str | os.PathLike[str] | bytes | bytearray | memoryview
type ImageSource = ImageFile | IO[bytes] | Image.Image | ArrayLike
"""A path, a file or its bytes, a PIL image, or an array or tensor."""

MAX_PIXELS = 50_000_000
_PILLOW_LIMIT = tuple(
    error
    for module in (Image, pillow.module("Image"))
    for error in (module.DecompressionBombError, module.DecompressionBombWarning)
)


def python_warning(message: str) -> None:
    warnings.warn(message, ImageWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


def read_scene(
    source: ImageSource,
    max_pixels: int = MAX_PIXELS,
    *,
    bit_depth: int | None = None,
    warn: Warn = python_warning,
) -> Picture:
    """The image as upright 8-bit sRGB on white. `max_pixels` bounds what is decoded.

    `bit_depth` is the number of bits in use, where samples have more than 8 and the file declares
    no range. A sample that does not fit in it is an error. Without it, `warn` is told when such
    samples never leave the lowest sixteenth of their range.
    """
    if isinstance(source, io.TextIOBase):
        raise ImageError("not an image: the file is open as text; open it with 'rb'")
    if hasattr(source, "read"):
        source = source.read()
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        with open_image(source, max_pixels) as image:
            return _read_image(image, bit_depth, warn)
    if isinstance(source, pillow.IMAGE_TYPES):
        return _read_callers_image(source, bit_depth, warn)
    scene = from_array(source, bit_depth, warn)
    check_limits(scene.shape[0], scene.shape[1])
    return scene


def _read_image(image: Any, bit_depth: int | None, warn: Warn) -> Picture:
    check_limits(image.height, image.width)
    if image.mode == "I" and not image.format:
        raise ImageError("an image of mode I has no known range; convert it to L or I;16")
    with damage_named(image.format):
        coding = coding_of(image)
        if hasattr(image, "rationed_file") and deep.is_deep(image):
            raster = deep.read_raster(image, image.rationed_file)
            picture = to_image(raster, bit_depth, warn, coding)
        else:
            picture = decoded(image)
            if coding or picture.mode.startswith(("I", "F")):
                picture = to_image(raster_of(picture), bit_depth, warn, coding)
        return to_srgb(upright(picture, image), None if coding else image.info.get("icc_profile"))


def _read_callers_image(image: Any, bit_depth: int | None, warn: Warn) -> Picture:
    """A PIL image is read from its file where the caller's Pillow would lose or make up pixels."""
    file = None if hasattr(image, "rationed_file") else _file_of(image)
    if file is None:
        return _read_image(image, bit_depth, warn)
    loaded = _is_loaded(image)
    if not _needs_its_file(image, file):
        try:
            return _read_image(image, bit_depth, warn)
        except ImageError, TooLargeError:  # a limit of the caller's Pillow may be the cause
            if loaded:
                raise
    with _same_frame(image, file) as header:
        return _read_image(header, bit_depth, warn)


def _is_loaded(image: Any) -> bool:
    return image._im is not None and not getattr(image, "tile", None)


def _file_of(image: Any) -> ImageFile | None:
    """The file that a PIL image was opened from, if it may help and can still be reached."""
    if image.format not in (*FORMATS, "MPO"):
        return None
    # To reach a frame of an animation again, all before it are decoded. A cut spoils the last.
    at_hand = image.format == "TIFF" or not image.tell()
    if PIL.ImageFile.LOAD_TRUNCATED_IMAGES:
        if not at_hand and image.tell() != image.n_frames - 1:
            return None
    elif not at_hand or image.format not in deep.FORMATS:
        return None
    path = Path(os.fsdecode(image.filename))
    with suppress(AttributeError, OSError, ValueError):  # its file is closed
        file = image.fp or image._fp
        if not (path.is_file() and os.path.samestat(os.fstat(file.fileno()), path.stat())):
            position = file.tell()
            file.seek(0)
            data = file.read()
            file.seek(position)
            return cast(bytes, data)
    return path if path.is_file() else None


def _needs_its_file(image: Any, file: ImageFile) -> bool:
    """True too for a damaged file, to name the damage. An image that was edited stays so."""
    lenient = PIL.ImageFile.LOAD_TRUNCATED_IMAGES
    try:
        with _same_frame(image, file) as header, damage_named(header.format):
            lossy = deep.is_deep(header) or coding_of(header) is not None
            if header.size == image.size and not _is_loaded(image):
                return lossy or lenient
            if lenient:
                decoded(header)
            return lossy and header.size == image.size and header.tobytes() == image.tobytes()
    except FoveateError:
        return lenient


@contextmanager
def _same_frame(image: Any, file: ImageFile) -> Iterator[Image.Image]:
    with open_image(file, max(MAX_PIXELS, image.height * image.width), every_frame=True) as header:
        with damage_named(header.format):
            header.seek(image.tell())
        yield header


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
                f"not an image: expected one of {', '.join(FORMATS)}, but it starts {start[:12]!r}"
            )
        pillow.allow_pixels(max_pixels)
        if kind == "GIF":
            file.reads_left += structure.MAX_GIF_READS
        with damage_named(kind):
            image = read_header(file, kind)
            image.rationed_file = file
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


@contextmanager
def damage_named(kind: str | None) -> Iterator[None]:
    try:
        yield
    except FoveateError, ImageWarning, MemoryError:
        raise
    except _PILLOW_LIMIT as error:
        raise TooLargeError(f"the image is too large: {error}") from error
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
