"""PNG: the chunks that Pillow overlooks or stumbles on, and samples that it would cut to 8 bits."""

import io
import zlib
from contextlib import suppress
from typing import IO, Any

from PIL import ImageFile, PngImagePlugin

from foveate.images.stills.raster import Range, Raster, full_range

MAX_PROFILE = 32 << 20
"""The bytes to which an ICC profile is inflated."""

_TEXTS = b"tEXt", b"zTXt", b"iTXt"
_UNUSED = b"pHYs", b"gAMA", b"cHRM", b"sRGB"
_ORIENTING_TEXTS = b"XML:com.adobe.xmp", b"Raw profile type exif", b"exif"
_END_OF_IHDR = 33
_MARK = 90


class _Chunks(PngImagePlugin.PngStream):
    """Keeps the chunks that say how to show the pixels. No text can make a PNG unreadable."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._unread = set(_ORIENTING_TEXTS)

    def call(self, tag: bytes, start: int, length: int) -> bytes:
        if tag not in (*_TEXTS, *_UNUSED, b"iCCP", b"sBIT", b"cICP"):
            return super().call(tag, start, length)
        assert self.fp
        body = self.fp.read(length)
        name = body[:80].partition(b"\0")[0]
        with suppress(ValueError, SyntaxError, zlib.error):
            if tag == b"sBIT" or (tag == b"cICP" and length == 4):
                self.im_info[tag.decode().lower()] = tuple(body[:4])
            elif tag == b"iCCP" and self.im_info.setdefault("icc_profile", None) is None:
                self.im_info["icc_profile"] = b""  # only the first is tried
                packed = body[len(name) + 2 :]
                self.im_info["icc_profile"] = zlib.decompressobj().decompress(packed, MAX_PROFILE)
            elif tag in _TEXTS and name in self._unread:
                self._unread.remove(name)
                self.fp.seek(start)
                super().call(tag, start, length)
        return body

    def crc(self, tag: bytes, body: bytes) -> None:
        (self.crc_skip if tag in (*_TEXTS, *_UNUSED) else super().crc)(tag, body)


class PngHeader(PngImagePlugin.PngImageFile):
    """Pillow's PNG, with its chunks read by `_Chunks`."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _Chunks(value.fp) if name == "png" and value else value)


def _load(image: Any, data: bytes) -> None:
    """Decode a first frame. Where its data is sound but too short, Pillow leaves the rest black."""
    # An interlaced file's last pass fills the odd rows.
    row = max(image.height // 2 * 2 - 1, 0) if image.info.get("interlace") else image.height - 1
    last = image.width - 1, row
    ImageFile.ImageFile.load_prepare(image)  # only allocates; the PNG's own may run but once
    image.im.putpixel(last, _MARK)
    marked = image.im.getpixel(last)
    image.load()
    # A pixel that is truly of the mark's colour has it in an unmarked decoding too.
    if image.im.getpixel(last) == marked and PngHeader(io.BytesIO(data)).getpixel(last) != marked:
        raise EOFError("its data ends before its last pixel")


def _is_deep(header: Any) -> bool:
    """Whether its samples have 16 bits, or use only a part of their range."""
    args = header.tile[0].args
    layout = args if isinstance(args, str) else args[0]
    narrowed = min(header.info.get("sbit") or [8]) < 8 or _has_video_range(header)
    deep = ";16" in layout or (narrowed and layout in ("L", "LA", "RGB", "RGBA"))
    return deep and not header.is_animated


def decode(header: Any, data: bytes) -> Raster | None:
    """A first frame. Gives None where the samples that it has loaded into `header` are right."""
    if not _is_deep(header):
        _load(header, data)
        return None
    import imagecodecs

    key, first_data_chunk = header.info.get("transparency"), header.tile[0].offset - 8
    _load(header, data)  # this checks the file, and finds EXIF that follows the pixels
    if isinstance(key, tuple):  # Pillow has cut the colours to 8 bits, but not this one
        header.info["transparency"] = tuple(channel >> 8 for channel in key)
    raster = Raster.of(imagecodecs.png_decode(data[:_END_OF_IHDR] + data[first_data_chunk:]))
    return Raster.of(raster.samples, _declared(header, raster), key)


def _has_video_range(header: Any) -> bool:
    return bool(header.info.get("cicp", ())[3:] == (0,))


def _declared(header: Any, raster: Raster) -> Range | None:
    stored = 8 * raster.samples.itemsize
    if _has_video_range(header):
        return 16 << (stored - 8), 235 << (stored - 8)
    bits = max(header.info.get("sbit", ())[: len(raster.mode)], default=stored)
    if not 0 < bits < stored:
        return None
    # The standard has the significant bits scaled up to the full range, which leaves the low bits
    # of dark samples at 0 or 1. Some cameras store the bits as they are.
    colours = raster.colours
    unscaled = int(colours.max()) < 1 << bits and (colours % (1 << (stored - bits)) > 1).any()
    return full_range(colours.dtype, bits if unscaled else stored)
