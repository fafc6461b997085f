"""From an open image to its pixels, upright and whole: decoders may make up what a file lacks."""

import io
import re
import struct
from contextlib import suppress
from typing import IO, Any, cast

import numpy as np
from PIL import ExifTags, Image, ImageFile

from foveate.errors import ImageError, TooLargeError
from foveate.images.colour import scale_colour_key
from foveate.images.tensors import from_array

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
        case "PPM", [tile] if tile.codec_name == "ppm":  # Pillow would loop over the samples
            file.seek(tile.offset)
            return _netpbm(file, image.height, image.width, len(image.getbands()), tile.args[-1])
    image.load()
    return cast(Image.Image, image)


def _netpbm(file: IO[bytes], height: int, width: int, bands: int, white: int) -> Image.Image:
    """Samples of any depth from 0 to `white`, as cameras' raw converters write them."""
    dtype = np.dtype(">u2" if white > 255 else "u1")
    samples = np.frombuffer(file.read(height * width * bands * dtype.itemsize), dtype)
    levels = np.rint(np.arange(65536) * (255 / white)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(from_array(levels[samples].reshape(height, width, bands)))


def upright(image: Image.Image) -> Image.Image:
    """Not exif_transpose, which also rewrites the other tags, and fails on a mistyped one."""
    with suppress(SyntaxError, ValueError, struct.error):  # broken EXIF spoils no pixel
        if (turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            return image.transpose(turn)
    return image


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
        longer = Image.open(io.BytesIO(data[:end] + b"\xa5" * 64 + data[end:]), formats=["JPEG"])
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
    if kept and Image.open(io.BytesIO(data), formats=["PNG"]).getpixel(last) != marked:
        raise EOFError(_SHORT)
