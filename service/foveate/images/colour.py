"""From any Pillow mode, colour profile and transparency to 8-bit sRGB on white."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.images.tensors import from_array, on_white, to_bytes

if TYPE_CHECKING:
    from PIL import ImageCms


def scale_colour_key(png: Image.Image, raw_mode: Any) -> None:
    """Pillow brings a PNG's 16-bit colours to 8 bits, but not its transparent colour."""
    key = png.info.get("transparency")
    if key is not None and raw_mode == "RGB;16B":
        png.info["transparency"] = tuple(channel >> 8 for channel in key)


def to_srgb(image: Image.Image) -> Picture:
    if image.mode == "F":
        return from_array(np.asarray(image))
    profile, key = image.info.get("icc_profile"), image.info.get("transparency")
    if image.mode == "La":  # Pillow converts it to nothing else
        image = image.convert("LA")
    elif image.mode.startswith("I"):
        deep = np.asarray(image)
        grey = to_bytes(deep.clip(0, 65535).astype(np.uint16))
        opacity = [] if key is None else [to_bytes(deep != key)]
        image = Image.merge("LA" if opacity else "L", [*map(Image.fromarray, (grey, *opacity))])

    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if profile and (transform := _transform(profile, mode)):
        image = transform.apply(image.convert(mode))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return on_white(image, alpha) if alpha else np.asarray(image)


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
