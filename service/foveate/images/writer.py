"""Pictures as files. They are written from pixels alone, so no input's metadata reaches them."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import OptionError

_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "webp": {"lossless": True, "method": 0, "quality": 0},
}
_MAX_SIDES = {"jpeg": 65500, "webp": 16383}
SUFFIXES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp", ".npy": "npy"}
_SIGNATURE, _TRUECOLOUR, _AVERAGE = b"\x89PNG\r\n\x1a\n", 2, 3
_BAND = 1 << 18
"""The bytes that are filtered at a time, few enough to stay in the processor's cache."""


def encode(picture: Picture, kind: str = "png") -> bytes:
    """The picture as png, jpeg, webp or npy. Only jpeg loses anything."""
    if kind in _MAX_SIDES and max(picture.shape) > _MAX_SIDES[kind]:
        raise OptionError(f"{kind} holds at most {_MAX_SIDES[kind]} pixels a side; use png")
    file = io.BytesIO()
    if kind == "png":
        file.writelines(_png_parts(picture))
    elif kind == "npy":
        array = np.ascontiguousarray(picture)
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        # In pieces, between which other threads can run.
        for piece in np.array_split(array.ravel(), 1 + array.size // 2**20):
            file.write(piece.data)
    else:
        Image.fromarray(picture).save(file, kind, **_OPTIONS[kind])
    return file.getvalue()


def _png_parts(picture: Picture) -> Iterator[bytes]:
    """A PNG in one pass. Pillow tries five filters on every row, which is slow.

    Here every row has the Average filter, byte − ⌊(left + above) ÷ 2⌋, and ISA-L deflates them.
    """
    height, width, _ = picture.shape
    yield _SIGNATURE
    yield _chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, 8, _TRUECOLOUR))
    deflate, step = isal_zlib.compressobj(1), max(_BAND // (3 * width), 1)
    for top in range(0, height, step):
        if packed := deflate.compress(_filtered(picture, top, min(top + step, height)).data):
            yield _chunk(b"IDAT", packed)
    yield _chunk(b"IDAT", deflate.flush())
    yield _chunk(b"IEND", b"")


def _filtered(picture: Picture, top: int, bottom: int) -> NDArray[np.uint8]:
    """These rows, each after its filter's number. What lies outside the picture counts as 0."""
    rows = np.zeros((1 + bottom - top, 3 + 3 * picture.shape[1]), np.uint8)
    known = picture[max(top - 1, 0) : bottom]
    rows[-len(known) :, 3:] = known.reshape(len(known), -1)
    left, above = rows[1:, :-3], rows[:-1, 3:]
    lines = np.full((bottom - top, 1 + left.shape[1]), _AVERAGE, np.uint8)
    mean = (left & above) + (left ^ above) // 2  # their sum would overflow
    np.subtract(rows[1:, 3:], mean, out=lines[:, 1:])
    return lines


def _chunk(kind: bytes, content: bytes) -> bytes:
    check = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join((struct.pack(">I", len(content)), kind, content, struct.pack(">I", check)))
