"""The file formats: how each is known by its first bytes, and how its header is read.

A header is one of Pillow's images with no pixels loaded yet. Where Pillow overlooks how the file
codes its colours, the header's `info` gets `cicp`: primaries, transfer, matrix and full range.

To add a format, give it a header here and a decoder in `decoding.DECODERS`. What only one format
needs is imported when a file of that format comes, so that `import foveate` stays quick.
"""

import io
import re
from importlib import import_module
from typing import IO, Any

from PIL import Image

from foveate.errors import ImageError, needs
from foveate.images.stills import limits

SIGNATURE = 32
"""The number of bytes at a file's start that tell its format."""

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
_PLUGINS = {"WEBP": "WebP", "JPEG2000": "Jpeg2K"}


def format_of(start: bytes) -> str | None:
    """Pillow's name for the format of a file with this `start`, if it is one of ours."""
    return next((kind for kind in FORMATS if re.match(_STARTS[kind], start, re.DOTALL)), None)


def read_header(file: IO[bytes], kind: str) -> Any:
    file.seek(0)
    return _HEADERS[kind](file) if kind in _HEADERS else _pillow_header(file, kind)


def _pillow_header(file: IO[bytes], kind: str) -> Any:
    """Not `Image.open`, which hides why a file is refused, and may import every plugin."""
    import_module(f"PIL.{_PLUGINS.get(kind, kind.title())}ImagePlugin")
    file.seek(0)
    return Image.OPEN[kind][0](file, "")


def _jpeg(file: IO[bytes]) -> Any:
    try:
        return _pillow_header(file, "JPEG")
    except SyntaxError as error:
        if bits := re.search(r"(12|16)-bit", str(error)):
            raise ImageError(f"a {bits[0]} JPEG cannot be read; save it as PNG or TIFF") from error
        raise


def _netpbm(file: IO[bytes]) -> Any:
    if file.read(2) != b"PF":
        return _pillow_header(file, "PPM")
    header = _pillow_header(io.BytesIO(b"Pf" + file.read(1024)), "PPM")  # it knows only grey PFM
    header.fp = file
    return header


def _png(file: IO[bytes]) -> Any:
    from foveate.images.stills.png import PngHeader

    return PngHeader(file)


def _tiff(file: IO[bytes]) -> Any:
    from foveate.images.stills import tiff

    return tiff.read_header(file)


def _jpeg2000(file: IO[bytes]) -> Any:
    import imagecodecs

    data, header = file.read(), _pillow_header(file, "JPEG2000")
    limits.check_jpeg2000(data, header.height, header.width)
    stated = imagecodecs.jpeg2k_info(data)
    header.info |= {"icc_profile": stated["iccprofile"], "bit_depth": stated["bitspersample"]}
    return header


def _avif(file: IO[bytes]) -> Any:
    import imagecodecs

    data, header = file.read(), _pillow_header(file, "AVIF")
    stated = imagecodecs.avif_info(data)
    cicp = stated["primaries"], stated["transfer"], 0, 1
    header.info |= {"cicp": cicp, "bit_depth": stated["bitspersample"]}
    return header


def _heif(file: IO[bytes]) -> Any:
    with needs("heif", "Convert this image to JPEG or PNG: reading HEIC"):
        from pillow_heif import HeifImageFile
    return HeifImageFile(file)  # type: ignore[no-untyped-call]


_HEADERS: dict[str, Any] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "PPM": _netpbm,
    "TIFF": _tiff,
    "JPEG2000": _jpeg2000,
    "AVIF": _avif,
    "HEIF": _heif,
}
