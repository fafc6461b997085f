"""TIFFs that Pillow would misread or refuse: deep, signed and float samples, in any layout."""

import math
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import ExifTags
from PIL import TiffImagePlugin as tag

from foveate.errors import ImageError, TooLargeError, needs
from foveate.images.stills.raster import Range, Raster, full_range

MAX_STRIPS = 1 << 18
MAX_TILE = 4096
MAX_CHANNELS = 8
MAX_PADDING = 64 << 20
"""The bytes that tiles may hold, beyond four times the image's own."""

_MODES = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}
_BOUNDED_COMPRESSIONS = 1, 5, 8, 32773, 32946, 34925, 50000
"""None, LZW, Deflate, PackBits, LZMA and Zstandard. The others state a size of their own."""
_MIN, _MAX, _SIGNED_MIN, _SIGNED_MAX = 280, 281, 340, 341
_DNG_VERSION = 50706
_UNSPECIFIED, _PREMULTIPLIED = 0, 1
_NO_BOUND = 1e30
_NARROW_WHITES = 3, 7, 15, 31, 63, 127


class _TiffHeader(tag.TiffImageFile):
    """Also opens the pages that Pillow has no mode for. Those get no `tile` to load."""

    def _setup(self) -> None:
        try:
            super()._setup()
        except SyntaxError:
            self._mode, self.tile = "RGB", []
            self.info["icc_profile"] = self.tag_v2.get(tag.ICCPROFILE)


def read_header(file: IO[bytes]) -> Any:
    """The tags are checked first, since Pillow allocates for each strip and tile as it opens."""
    start = file.read(16)
    tags = tag.ImageFileDirectory_v2(start if 43 in start[2:4] else start[:8])  # 43 is BigTIFF
    file.seek(tags.next or 0)
    tags.load(file)
    if _DNG_VERSION in tags:  # read as a TIFF, it would give only its preview
        with needs("raw", "Reading DNG"):
            from foveate.images.stills.dng import DngHeader
        return DngHeader(file, tags.get(ExifTags.Base.Orientation, 1))
    if any(len(tags.get(n, ())) > MAX_STRIPS for n in (tag.STRIPOFFSETS, tag.TILEOFFSETS)):
        raise TooLargeError(f"the image is too large: it has over {MAX_STRIPS:,} strips or tiles")
    for tile, side in ((tag.TILEWIDTH, tag.IMAGEWIDTH), (tag.TILELENGTH, tag.IMAGELENGTH)):
        if tags.get(tile, 0) > max(2 * tags.get(side, 0), MAX_TILE):
            raise TooLargeError(f"the image is too large: a tile's side is {tags[tile]:,} pixels")
    file.seek(0)
    return _TiffHeader(file)


def _is_deep(header: Any) -> bool:
    """Whether the page's samples are anything but unsigned ones that span 8 bits or fewer."""
    tags = header.tag_v2
    bits = max(_values(tags, tag.BITSPERSAMPLE, 1))
    # Many 8-bit files give their brightest pixel as the maximum. Only a depth counts there.
    white = min(_values(tags, _MAX, 255) + _values(tags, _SIGNED_MAX, 255))
    return tags.get(tag.PHOTOMETRIC_INTERPRETATION, 1) in _MODES and (
        bits > 8
        or (bits == 8 and white in _NARROW_WHITES)
        or max(_values(tags, tag.SAMPLEFORMAT, 1)) in (2, 3)
    )


def _from_loaded(image: Any) -> Raster:
    """A deep grey page that Pillow has loaded, with no heed to its sign, range or WhiteIsZero."""
    tags, samples = image.tag_v2, np.atleast_3d(image)
    bits, signed = _values(tags, tag.BITSPERSAMPLE, 1)[0], 2 in _values(tags, tag.SAMPLEFORMAT, 1)
    if image.mode != "F":
        samples = samples.astype(f"{'i' if signed else 'u'}{math.ceil(bits / 8)}")
    inverted = tags.get(tag.PHOTOMETRIC_INTERPRETATION) == 0 and image.mode != "L"
    raster = Raster(samples, "L", white_is_zero=inverted)
    return replace(raster, declared=_declared(tags, raster, bits))


def decode(header: Any) -> Raster | None:
    """The page's samples, unless Pillow reads them rightly or has already cut them to 8 bits."""
    if header.fp is None:
        return _from_loaded(header) if len(header.getbands()) == 1 and _is_deep(header) else None
    if header.tile and not _is_deep(header):
        return None
    import tifffile

    file = header.fp
    file.seek(0)
    with tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        tiff.filehandle.seek(header.tag_v2.offset)
        page = tifffile.TiffPage(tiff, header.tell())
        _check(page, header, tiff.filehandle.size)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = planes[0] if len(planes) == 1 else planes[..., 0].transpose(1, 2, 0)
    if samples.dtype.kind == "b":
        samples = samples.view("u1")
    photometric = header.tag_v2.get(tag.PHOTOMETRIC_INTERPRETATION, 1)
    mode, extra = _MODES[photometric], page.extrasamples[:1]
    raster = Raster(
        samples[..., : len(mode) + (extra != (_UNSPECIFIED,))],
        mode,
        white_is_zero=photometric == 0,
        premultiplied=extra == (_PREMULTIPLIED,),
    )
    # Where channels differ in depth, tifffile has scaled them to their type.
    bits = page.bitspersample if isinstance(page.bitspersample, int) else None
    return replace(raster, declared=_declared(header.tag_v2, raster, bits))


def _check(page: Any, header: Any, file_size: int) -> None:
    if (
        page.photometric not in _MODES
        or page.compression not in _BOUNDED_COMPRESSIONS
        or page.dtype is None
        or page.dtype.kind not in "buif"
    ):
        raise ImageError(
            f"this kind of TIFF cannot be read: {page.bitspersample} bits, {page.sampleformat!r}, "
            f"{page.photometric!r}, {page.compression!r}. Save it as grey or RGB, with Deflate"
        )
    pieces = math.prod(page.chunked)
    most = header.height * header.width * min(page.samplesperpixel, MAX_CHANNELS)
    allowed = 4 * page.nbytes + MAX_PADDING
    stored = max(pieces * math.prod(page.chunks) * page.dtype.itemsize, sum(page.databytecounts))
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(page.dataoffsets) < pieces or max(ends) > file_size:
        raise EOFError("its data ends before its last pixel")
    if page.size > most or stored > allowed:
        raise TooLargeError("the image is too large: it stores far more than one picture")


def _declared(tags: Any, raster: Raster, bits: int | None) -> Range | None:
    """The range in the tags. One that the samples do not keep to is left from another file."""
    colours = raster.colours
    full = full_range(colours.dtype, bits)
    low, high = float(colours.min()), float(colours.max())
    for lowest, highest in ((_SIGNED_MIN, _SIGNED_MAX), (_MIN, _MAX)):
        if lowest not in tags and highest not in tags:
            continue
        black = min(_values(tags, lowest, full[0] if low < 0 else 0)[: len(raster.mode)])
        white = max(_values(tags, highest, full[1])[: len(raster.mode)])
        slack = (white - black) / 510
        fits = black - slack <= low and high <= white + slack
        if fits and 0 < white - black < _NO_BOUND and (black, white) != full:
            return black, white
    return None if full == full_range(colours.dtype) else full


def _values(tags: Any, number: int, default: float) -> tuple[Any, ...]:
    """Pillow gives a tag of bytes as bytes, and a lone value bare."""
    values = tags.get(number, default)
    return tuple(values) if isinstance(values, tuple | bytes) else (values,)
