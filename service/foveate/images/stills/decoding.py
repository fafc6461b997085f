"""From a header to its samples, whole: a decoder may make up what a cut file lacks."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from foveate.errors import ImageError, TooLargeError
from foveate.images.stills.colour import coding_of
from foveate.images.stills.formats import read_header
from foveate.images.stills.limits import MAX_SCANS
from foveate.images.stills.raster import Raster, full_range

_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_END = b"\xff\xd9"
_HOLD_A_COPY = "WEBP", "AVIF"


def decode(image: Any) -> Raster | Image.Image:
    """The samples. Pillow's image holds them if they have 8 bits and need no tone mapping."""
    # Once Pillow has loaded a file, only a TIFF's tags can still mend the samples.
    decoder = DECODERS.get(image.format) if is_unread(image) or image.format == "TIFF" else None
    if not is_unread(image) and getattr(image, "tile", None) and image.format not in _HOLD_A_COPY:
        raise ImageError("the image's file was closed before its pixels were read")
    if decoder and (raster := decoder(image)):
        return raster
    image.load()
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        if image.mode == "I":  # from a file, it holds 16 bits
            samples = samples.clip(0, 65535).astype(np.uint16)
        return Raster.of(samples, key=image.info.get("transparency"))
    if coding_of(image):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        return Raster.of(np.asarray(image.convert(mode)))
    assert isinstance(image, Image.Image)
    return image


def is_unread(image: Any) -> bool:
    """Pillow lets go of the file once it has loaded the pixels."""
    return getattr(image, "fp", None) is not None


def bytes_of(image: Any) -> bytes:
    image.fp.seek(0)
    return bytes(image.fp.read())


def _jpeg(image: Any) -> None:
    """libjpeg makes up whatever is missing, unless the file itself runs out."""
    if image.tell():
        return
    data, last_scan = bytes_of(image), 0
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
            raise EOFError("its data ends before its last pixel")


def _png(image: Any) -> Raster | None:
    from foveate.images.stills import png

    return png.decode(image, bytes_of(image)) if image.tile and not image.tell() else None


def _tiff(image: Any) -> Raster | None:
    from foveate.images.stills import tiff

    return tiff.decode(image)


def _dng(image: Any) -> Raster:
    from foveate.images.stills import dng

    return dng.decode(image)


def _netpbm(image: Any) -> Raster | None:
    """PGM and PPM state their white. PFM holds floats, and its rows run upwards."""
    (tile,) = image.tile
    if image.mode not in ("I", "F") and tile.codec_name != "ppm":
        return None
    data = bytes_of(image)
    white = 65535 if tile.codec_name == "raw" else tile.args[-1]
    if tile.codec_name == "ppm_plain":  # Pillow parses the text, and scales it to 16 bits
        return Raster.of(np.array(image, np.uint16), None if white == 65535 else (0, 65535))
    shape = image.height, image.width, 3 if data[:2] in (b"P6", b"PF") else 1
    if image.mode == "F":
        dtype, step = "<f4" if tile.args[0] == "F;32F" else ">f4", -1
    else:
        dtype, step = ">u2" if white > 255 else "u1", 1
    samples = np.frombuffer(data, dtype, np.prod(shape), tile.offset).reshape(shape)[::step]
    return Raster.of(samples, None if white == 65535 else (0, white))


def _jpeg2000(image: Any) -> Raster | None:
    if image.info.get("bit_depth", 8) == 8 or image.mode in ("P", "PA", "CMYK"):
        return None
    import imagecodecs

    return _of_depth(imagecodecs.jpeg2k_decode(bytes_of(image)), image)


def _avif(image: Any) -> Raster | None:
    """Pillow's 8 bits are enough, unless they are to be tone-mapped."""
    if image.info.get("bit_depth", 8) == 8 or image.is_animated or not coding_of(image):
        return None
    import imagecodecs

    return _of_depth(imagecodecs.avif_decode(bytes_of(image)), image)


def _heif(image: Any) -> Raster | None:
    if image.info["bit_depth"] == 8:
        return None
    import pillow_heif

    frames = pillow_heif.open_heif(bytes_of(image), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    frame = frames[image.tell()]
    return replace(_of_depth(np.asarray(frame), image), premultiplied=frame.premultiplied_alpha)


def _of_depth(samples: Any, header: Any) -> Raster:
    bits = header.info["bit_depth"]
    return Raster.of(samples, full_range(samples.dtype, bits) if bits % 16 else None)


DECODERS: dict[str, Callable[[Any], Raster | None]] = {
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "PNG": _png,
    "PPM": _netpbm,
    "TIFF": _tiff,
    "DNG": _dng,
    "JPEG2000": _jpeg2000,
    "AVIF": _avif,
    "HEIF": _heif,
}
"""By the header's `format`. Each reads the header's file, `fp`, or gives None to leave the samples
to Pillow."""
