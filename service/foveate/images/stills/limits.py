"""Files whose structure would cost far more than their pixels.

The limit on pixels does not bound these: a few kilobytes can ask for minutes or for gigabytes.
"""

import io
import math
import re
import struct
from typing import Any

from foveate.errors import TooLargeError

MAX_HEADER_READS = 20_000
MAX_GIF_READS = 100_000
"""Further reads for a GIF, which cuts its metadata into pieces of 255 bytes or less."""
MAX_SCANS = 100
"""Each is a pass over the whole of a JPEG. Encoders write about ten."""
MAX_JPEG2000_TILES = 4096
MAX_JPEG2000_BLOCKS = 1 << 18

_CODESTREAM = re.compile(rb"(?:^|jp2c|jp2c.{8})\xff\x4f\xff\x51....(.{34})", re.DOTALL)
_CODING_STYLE = re.compile(
    rb"(?:\xff\x52\0([\x0c-\x2d])[\0-\7][\0-\4]..[\0\1]|\xff\x53\0([\x09-\x2a])[\0-\3][\0\1])"
    rb"(?=([\0- ][\0-\x08][\0-\x08].{,35}))",
    re.DOTALL,
)
"""A COD or COC marker: its length, then levels, block size, two more bytes and the precincts."""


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


def check_jpeg2000(data: bytes, height: int, width: int) -> None:
    """OpenJPEG allocates for each tile, channel and block that the codestream states."""
    for stream in _CODESTREAM.finditer(data):
        right, bottom, left, top, across, down, _, _, channels = struct.unpack(">8IH", stream[1])
        if (bottom - top, right - left) != (height, width):
            raise SyntaxError("its header and its data differ in size")
        tiles = math.ceil(right / across) * math.ceil(bottom / down)
        if channels > 4 or tiles > MAX_JPEG2000_TILES:
            raise TooLargeError("the image is too large: it has too many tiles or channels")
    for count, style in enumerate(_CODING_STYLE.finditer(data)):
        fields = style[3][: style[1][0] - 7 if style[1] else style[2][0] - 4]
        # Sizes are powers of two. Each lower resolution has a quarter of the pixels.
        precincts = [size % 16 + size // 16 + 2 * n for n, size in enumerate(fields[:4:-1])]
        blocks = height * width >> min([fields[1] + fields[2] + 4, *precincts])
        if blocks > MAX_JPEG2000_BLOCKS or count > MAX_HEADER_READS:
            raise TooLargeError("the image is too large: its data is in too many blocks")
