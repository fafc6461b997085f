"""Files whose structure would cost far more than their pixels, or hides that they are cut short.

The limit on pixels does not bound these: a few kilobytes can ask for minutes or for gigabytes.
"""

import io
import re
from typing import IO, Any

from PIL import Image, ImageFile
from PIL import TiffImagePlugin as tiff

from foveate.errors import TooLargeError

MAX_HEADER_READS = 20_000
MAX_SCANS = 100
"""Each is a pass over the whole of a JPEG. Encoders write about ten, and browsers stop here."""
MAX_STRIPS = 1 << 18
MAX_TILE = 4096

_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_END = b"\xff\xd9"
_MARK = 90
_SHORT = "its data ends before its last pixel"


class RationedFile(io.BufferedReader):
    """Pillow walks chunks and segments in Python, a read or more each, so reads measure work."""

    def __init__(self, raw: Any) -> None:
        super().__init__(raw)
        self.reads_left: float = MAX_HEADER_READS
        self._length = self.seek(0, io.SEEK_END)
        self.seek(0)

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads_left -= 1
        if self.reads_left < 0:
            raise TooLargeError("the image is too large: its file is in too many pieces")
        # Room is made for all that is asked, and a damaged chunk may claim gigabytes.
        return super().read(size and min(size, self._length))


def check_tiff(file: IO[bytes]) -> None:
    """Refuse what Pillow would allocate for a TIFF's strips and tiles, before it opens the file."""
    file.seek(0)
    header = file.read(16)
    tags = tiff.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])  # 43 is BigTIFF
    file.seek(tags.next or 0)
    tags.load(file)
    if any(len(tags.get(tag, ())) > MAX_STRIPS for tag in (tiff.STRIPOFFSETS, tiff.TILEOFFSETS)):
        raise TooLargeError(f"the image is too large: it has over {MAX_STRIPS:,} strips or tiles")
    for tile, side in ((tiff.TILEWIDTH, tiff.IMAGEWIDTH), (tiff.TILELENGTH, tiff.IMAGELENGTH)):
        if tags.get(tile, 0) > max(2 * tags.get(side, 0), MAX_TILE):
            raise TooLargeError(f"the image is too large: a tile's side is {tags[tile]:,} pixels")


def load_jpeg(image: Image.Image, file: IO[bytes]) -> None:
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


def load_png(image: ImageFile.ImageFile, file: IO[bytes]) -> None:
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
