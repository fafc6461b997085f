"""From an open image to its pixels, upright and whole: decoders may make up what a file lacks."""

import io
import re
import struct
from contextlib import suppress
from typing import IO, Any, cast

from PIL import ExifTags, Image, ImageFile

from foveate.errors import ImageError, TooLargeError
from foveate.images.colour import scale_colour_key
from foveate.images.formats import read_header

MAX_SCANS = 100
"""Each is a pass over the whole of a JPEG. Encoders write about ten."""

_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_END = b"\xff\xd9"
_MARK = 90
_SHORT = "its data ends before its last pixel"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decoded(image: Any) -> Image.Image:
    """The image with its pixels in memory. Until then, its tile says how the file stores them."""
    file: Any = getattr(image, "fp", None)
    match image.format, getattr(image, "tile", None):
        case kind, [_, *_] if file is None and kind not in ("WEBP", "AVIF"):  # those hold a copy
            raise ImageError("the image's file was closed before its pixels were read")
        case "JPEG" | "MPO", [_] if not image.tell():
            _load_jpeg(image, file)
        case "PNG", [tile]:
            scale_colour_key(image, tile.args)
            if not image.tell():
                _load_png(image, file)
    image.load()
    return cast(Image.Image, image)


def upright(picture: Image.Image, header: Image.Image) -> Image.Image:
    """Not exif_transpose, which also rewrites the other tags, and fails on a mistyped one."""
    with suppress(SyntaxError, ValueError, struct.error):  # broken EXIF spoils no pixel
        if (turn := _TURNS.get(header.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            return picture.transpose(turn)
    return picture


def _load_jpeg(image: Image.Image, file: IO[bytes]) -> None:
    """Decode a JPEG. libjpeg makes up whatever is missing, unless the file itself runs out."""
    file.seek(0)
    data, last_scan = file.read(), 0
    for count, scan in enumerate(_SCAN.finditer(data)):
        if count == MAX_SCANS:
            raise TooLargeError(f"the image is too large: it has over {MAX_SCANS} scans")
        last_scan = scan.end()
    end = data.find(_END, last_scan)
    if end < 0 and data.endswith(bytes(16)):
        raise EOFError("it ends in zeros, as an unfinished download does")
    image.load()
    # Missing blocks come out mid-grey, and only they change when more data is put before the end.
    corner = image.crop((image.width - 1, image.height - 1, *image.size)).tobytes()
    if end >= 0 and set(corner) <= {127, 128}:
        longer = read_header(io.BytesIO(data[:end] + b"\xa5" * 64 + data[end:]), "JPEG")
        if longer.size == image.size and longer.tobytes() != image.tobytes():
            raise EOFError(_SHORT)


def _load_png(image: ImageFile.ImageFile, file: IO[bytes]) -> None:
    """Decode a PNG. Where its data is sound but too short, Pillow leaves the rest black."""
    file.seek(0)
    data = file.read()
    # An interlaced file's last pass fills the odd rows.
    row = max(image.height // 2 * 2 - 1, 0) if image.info.get("interlace") else image.height - 1
    last = image.width - 1, row
    ImageFile.ImageFile.load_prepare(image)  # only allocates; the PNG's own may run but once
    image.im.putpixel(last, _MARK)
    marked = image.im.getpixel(last)
    image.load()
    # A pixel that is truly of the mark's colour has it in an unmarked decoding too.
    kept = image.im.getpixel(last) == marked
    if kept and read_header(io.BytesIO(data), "PNG").getpixel(last) != marked:
        raise EOFError(_SHORT)
