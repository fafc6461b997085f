"""DNG files, developed by LibRaw as their tags say, with no guess at brightness or colour."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import rawpy
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image

from foveate.errors import ImageError
from foveate.images.stills.raster import Raster

_SRGB_CURVE = 2.4, 12.92
_JPEG_COMPRESSIONS = 7, 34892
_START, _SCAN, _END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_MAX_SEGMENTS = 64


class DngHeader(Image.Image):
    """Its size is that of all that will be decoded: the raw picture, with its margins."""

    format = "DNG"

    def __init__(self, file: IO[bytes], orientation: int) -> None:
        super().__init__()
        file.seek(0)
        self.fp, self.data = file, file.read()
        with _open(self.data) as raw:
            sizes = raw.sizes
        # LibRaw stretches a picture whose pixels are not square.
        width = math.ceil(sizes.raw_width * max(sizes.pixel_aspect, 1))
        height = math.ceil(sizes.raw_height / min(sizes.pixel_aspect, 1))
        self._mode, self._size = "RGB", (width, height)
        self.getexif()[ExifTags.Base.Orientation] = orientation


def decode(header: DngHeader) -> Raster:
    with tifffile.TiffFile(io.BytesIO(header.data)) as tiff, _open(header.data) as raw:
        pages: list[Any] = [tiff.pages.first, *(tiff.pages.first.pages or ())]
        for page in pages:
            _check_whole(page, header.data)
        sides = raw.sizes.width, raw.sizes.height
        picture = raw.postprocess(
            use_camera_wb=raw.camera_whitebalance[0] > 0,  # if there is none, LibRaw would guess
            no_auto_bright=True,
            adjust_maximum_thr=0,  # or the brightest sample could replace the white level
            user_flip=0,  # the reader turns every format upright
            gamma=_SRGB_CURVE,
        )
        main = min(pages, key=lambda page: page.subfiletype)  # previews and masks have a higher one
        origin = _pair(main.tags.get("DefaultCropOrigin"), (0, 0))
        corners = origin, origin + _pair(main.tags.get("DefaultCropSize"), sides)
    stretch = np.divide(picture.shape[1::-1], sides)
    (left, top), (right, bottom) = np.rint(stretch * corners).astype(int)
    if not (picture := picture[top:bottom, left:right]).size:
        raise ValueError("its crop holds no pixels")
    return Raster.of(picture)


@contextmanager
def _open(data: bytes) -> Iterator[Any]:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise ImageError(
            "the DNG image is cut short or damaged, or of a kind that LibRaw cannot read"
        ) from error


def _pair(tag: Any, default: tuple[int, int]) -> NDArray[Any]:
    """Across and down. tifffile gives two fractions as four numbers."""
    values = np.array(tag.value if tag else default)
    return values if len(values) == 2 else values[::2] / values[1::2]


def _check_whole(page: Any, data: bytes) -> None:
    """LibRaw makes up the strips and tiles that it cannot find or decode."""
    if sum(page.databytecounts) > len(data) or len(page.dataoffsets) < math.prod(page.chunked):
        raise EOFError("its data ends before its last pixel")
    for start, length in zip(page.dataoffsets, page.databytecounts, strict=True):
        piece = data[start : start + length]
        if not 0 < length == len(piece):
            raise EOFError("its data ends before its last pixel")
        if page.compression in _JPEG_COMPRESSIONS and not _is_whole_jpeg(piece):
            raise EOFError("a strip or tile is not whole")


def _is_whole_jpeg(piece: bytes) -> bool:
    """Whether its segments lead to a scan, which does not run out in zeros as a download may."""
    at = len(_START)
    for _ in range(_MAX_SEGMENTS):
        if not piece.startswith(b"\xff", at) or piece.startswith(_SCAN, at):
            break
        at += 2 + int.from_bytes(piece[at + 2 : at + 4])
    unfinished = piece.endswith(bytes(16)) and piece.find(_END, at) < 0
    return piece.startswith(_START) and piece.startswith(_SCAN, at) and not unfinished
