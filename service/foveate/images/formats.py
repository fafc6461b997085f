"""The file formats: how each is known by its first bytes, and how its header is read.

A header is one of Pillow's images with no pixels loaded yet. Where Pillow overlooks how the file
codes its colours, the header's `info` gets `cicp`: primaries, transfer, matrix and full range.
"""

import re
from contextlib import suppress
from typing import IO, Any

from foveate.errors import ImageError, needs
from foveate.images import pillow, structure

SIGNATURE = 32
"""The bytes at a file's start that tell its format."""
MAX_METADATA = 32 << 20
"""A PNG's profile, EXIF or XMP that inflates to more bytes is passed over."""

_STARTS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "PPM": rb"P[1-6fF][\s#]",
    "WEBP": rb"RIFF....WEBPVP8",
    "TIFF": rb"II[*+]\0|MM\0[*+]|MM\*\0|II\0\*",
    "JPEG2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n",
    "AVIF": rb"....ftyp(avi[fs]|(mif1|msf1).*avi[fs])",
    "HEIF": rb"....ftyp(hei[cx]|hev[cx]|mif1|msf1)",
}
FORMATS = tuple(_STARTS)

_png = pillow.module("PngImagePlugin")
_TEXTS = b"tEXt", b"zTXt", b"iTXt"
_ORIENTING_TEXTS = b"XML:com.adobe.xmp", b"Raw profile type exif", b"exif"
_UNUSED = b"pHYs", b"gAMA", b"cHRM", b"sRGB"


def format_of(start: bytes) -> str | None:
    """Pillow's name for the format of a file that starts so, if it is one of ours."""
    return next((kind for kind in FORMATS if re.match(_STARTS[kind], start, re.DOTALL)), None)


def read_header(file: IO[bytes], kind: str) -> Any:
    file.seek(0)
    match kind:
        case "JPEG":
            return _jpeg_header(file)
        case "PNG":
            return _with_layout(_png.PngImageFile(file))
        case "GIF":
            return pillow.module("GifImagePlugin").GifImageFile(file)
        case "BMP":
            return pillow.module("BmpImagePlugin").BmpImageFile(file)
        case "WEBP":
            return pillow.module("WebPImagePlugin").WebPImageFile(file)
        case "PPM":
            plugin = pillow.module("PpmImagePlugin")
            plugin.MODES[b"PF"] = "F"  # a colour PFM has the header of a grey one
            return _with_layout(plugin.PpmImageFile(file))
        case "TIFF":
            from foveate.images.tiff import TiffHeader

            structure.check_tiff(file)
            file.seek(0)
            return TiffHeader(file)
        case "JPEG2000":
            return _jpeg2000_header(file)
        case "AVIF":
            return _avif_header(file)
    with needs("heif", "Convert this image to JPEG or PNG: reading HEIC"):
        from pillow_heif import HeifImageFile
    return HeifImageFile(file)  # type: ignore[no-untyped-call]


def _with_layout(header: Any) -> Any:
    """Keep how the samples are stored, and the transparent one, since loading changes both."""
    header.layout, header.colour_key = header.tile[0], header.info.get("transparency")
    return header


def _jpeg_header(file: IO[bytes]) -> Any:
    try:
        return pillow.module("JpegImagePlugin").jpeg_factory(file)
    except SyntaxError as error:
        if bits := re.search(r"(12|16)-bit", str(error)):
            raise ImageError(f"a {bits[0]} JPEG cannot be read; save it as PNG or TIFF") from error
        raise


def _jpeg2000_header(file: IO[bytes]) -> Any:
    import imagecodecs

    header = pillow.module("Jpeg2KImagePlugin").Jpeg2KImageFile(file)
    file.seek(0)
    data = file.read()
    structure.check_jpeg2000(data, header.height, header.width)
    stated = imagecodecs.jpeg2k_info(data)
    header.info |= {"icc_profile": stated["iccprofile"], "bit_depth": stated["bitspersample"]}
    return header


def _avif_header(file: IO[bytes]) -> Any:
    import imagecodecs

    header = pillow.module("AvifImagePlugin").AvifImageFile(file)
    file.seek(0)
    stated = imagecodecs.avif_info(file.read())
    cicp = stated["primaries"], stated["transfer"], 0, 1
    header.info |= {"cicp": cicp, "bit_depth": stated["bitspersample"]}
    return header


class _PngChunks(_png.PngStream):  # type: ignore[misc, name-defined]
    """Keeps the chunks that say how to show the pixels. No text can make a PNG unreadable."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._unread = {b"iCCP", *_ORIENTING_TEXTS}

    def call(self, tag: bytes, start: int, length: int) -> Any:
        if tag not in (*_TEXTS, *_UNUSED, b"iCCP", b"sBIT", b"cICP"):
            return super().call(tag, start, length)
        body = self.fp.read(length)
        name = body[:80].partition(b"\0")[0] if tag in _TEXTS else tag
        if tag == b"sBIT" or (tag == b"cICP" and length == 4):
            self.im_info[tag.decode().lower()] = tuple(body[:4])
        elif name in self._unread:
            self._unread.remove(name)
            self.fp.seek(start)
            with suppress(ValueError, SyntaxError):
                super().call(tag, start, length)
        return body

    def crc(self, tag: bytes, body: bytes) -> None:
        if tag in (*_TEXTS, *_UNUSED):
            self.crc_skip(tag, body)
        else:
            super().crc(tag, body)


_png.PngStream = _PngChunks
_png.MAX_TEXT_CHUNK = MAX_METADATA
