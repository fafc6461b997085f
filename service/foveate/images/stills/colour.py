"""From any Pillow mode, orientation, colour profile and transparency to upright sRGB on white."""

import io
import re
import struct
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

from foveate.arrays import Picture
from foveate.images import hdr
from foveate.images.tensors import on_white

if TYPE_CHECKING:
    from PIL import ImageCms

_CICP_TAG = re.compile(rb"cicp\0\0\0\0(.)([\x10\x12])\0[\0\1]", re.DOTALL)
"""In an ICC profile: the primaries, and then PQ or HLG."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright(picture: Image.Image, header: Image.Image) -> Image.Image:
    """Not exif_transpose, which also rewrites the other tags, and fails on a mistyped one."""
    turn = _TURNS.get(orientation_of(header))
    return picture if turn is None else picture.transpose(turn)


def orientation_of(header: Image.Image) -> int:
    """EXIF's orientation, 1 to 8. From 5 on, the stored rows are the upright columns."""
    with suppress(SyntaxError, ValueError, struct.error):  # broken EXIF spoils no pixel
        if (stated := header.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(stated)
    return 1


def coding_of(image: Image.Image) -> tuple[int, int] | None:
    """The image's transfer and primaries, where these and no profile must make it sRGB."""
    profile, nclx = image.info.get("icc_profile"), image.info.get("nclx_profile")
    primaries, transfer, _, _ = image.info.get("cicp") or (hdr.BT709, hdr.SRGB, 0, 1)
    if nclx:
        primaries, transfer = nclx["color_primaries"], nclx["transfer_characteristics"]
    if profile and not hdr.is_hdr(transfer):
        tag = _CICP_TAG.search(profile) if isinstance(profile, bytes) else None
        return (ord(tag[2]), ord(tag[1])) if tag and image.mode != "CMYK" else None
    return (transfer, primaries) if hdr.differs_from_srgb(transfer, primaries) else None


def to_srgb(image: Image.Image, profile: bytes | None) -> Picture:
    """From an image of at most 8 bits."""
    if image.mode == "La":  # Pillow converts it to nothing else
        image = image.convert("LA")
    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if profile and (transform := _transform(profile, mode)):
        stored = image.convert(mode)
        image = transform.apply(stored)
        if _is_grey(stored):  # a profile's rounding would tint it
            image = image.getchannel("G")
    if image.mode != "RGB":
        image = image.convert("RGB")
    return on_white(image, alpha) if alpha else np.asarray(image)


def _is_grey(image: Image.Image) -> bool:
    channels = (channel.tobytes() for channel in image.split())
    first = next(channels)
    return image.mode != "CMYK" and all(channel == first for channel in channels)


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is broken or of another mode, as in browsers."""
    from PIL import ImageCms

    try:
        shared = ImageCms.Flags.NOCACHE  # the cache of the last pixel is not safe across threads
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=shared)
    except ImageCms.PyCMSError:
        return None
    # The many sRGB profiles differ by rounding alone, and their names cannot be trusted.
    chart = Image.fromarray(np.indices((6, 6, 6), np.uint8).T.reshape(36, 6, 3) * 51).convert(mode)
    change = np.asarray(transform.apply(chart), np.int16) - np.asarray(chart.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
