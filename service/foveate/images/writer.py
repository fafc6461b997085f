"""Pictures as files. They are written from pixels alone, so no input's metadata reaches them."""

import io
from typing import Any

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import OptionError
from foveate.images.png import png_parts

_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "webp": {"lossless": True, "method": 0, "quality": 0},
}
_MAX_SIDES = {"jpeg": 65500, "webp": 16383}
SUFFIXES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp", ".npy": "npy"}


def encode(picture: Picture, kind: str = "png") -> bytes:
    """The picture as png, jpeg, webp or npy. Only jpeg loses anything."""
    if kind in _MAX_SIDES and max(picture.shape) > _MAX_SIDES[kind]:
        raise OptionError(f"{kind} holds at most {_MAX_SIDES[kind]} pixels a side; use png")
    file = io.BytesIO()
    if kind == "png":
        file.writelines(png_parts(picture))
    elif kind == "npy":
        array = np.ascontiguousarray(picture)
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        # In pieces, between which other threads can run.
        for piece in np.array_split(array.ravel(), 1 + array.size // 2**20):
            file.write(piece.data)
    else:
        Image.fromarray(picture).save(file, kind, **_OPTIONS[kind])
    return file.getvalue()
