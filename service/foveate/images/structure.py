"""Files whose structure would cost far more than their pixels.

The limit on pixels does not bound these: a few kilobytes can ask for minutes or for gigabytes.
"""

import io
from typing import IO, Any

from PIL import TiffImagePlugin as tiff

from foveate.errors import TooLargeError

MAX_HEADER_READS = 20_000
MAX_STRIPS = 1 << 18
MAX_TILE = 4096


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
