"""Arrays and tensors as scenes. Torch is never imported: a tensor is known by its methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ImageError
from foveate.images.stills.raster import FLOAT_SLACK, Raster, Warn, to_image

CHANNELS = (1, 3, 4)


def is_tensor(source: object) -> bool:
    return hasattr(source, "detach") and hasattr(source, "cpu")


def as_numpy(source: Any) -> NDArray[Any]:
    """NumPy has no bfloat16, so a tensor's floats become float32."""
    if is_tensor(source):
        source = source.detach().cpu()
        source = (source.float() if source.is_floating_point() else source).numpy()
    return np.asarray(source)


def on_white(colours: Image.Image, alpha: Image.Image) -> Picture:
    picture = colours.copy()
    picture.paste("white", (0, 0, *picture.size), alpha.point(range(255, -1, -1)))
    return np.asarray(picture)


def channels_first(shape: tuple[int, ...], tensor: bool) -> bool:
    """Where a shape reads both ways, a tensor is C×H×W and an array H×W×C."""
    return len(shape) == 3 and shape[0] in CHANNELS and (tensor or shape[2] not in CHANNELS)


def samples_of(source: Any) -> NDArray[Any]:
    """An array or a tensor as H×W×C."""
    if not hasattr(source, "__array__"):
        raise ImageError(
            "not an image: expected a path, bytes, a PIL image or an array, "
            f"got {type(source).__name__}"
        )
    array = as_numpy(source)
    if not array.size:
        raise ImageError(f"the image is empty: its shape is {array.shape}")
    if channels_first(array.shape, is_tensor(source)):
        array = np.moveaxis(array, 0, -1)
    elif array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in CHANNELS:
        raise ImageError(
            f"expected an array of H×W, H×W×C or C×H×W with 1, 3 or 4 channels, got {array.shape}"
        )
    if array.dtype.kind not in "bf" and (array.dtype.kind != "u" or array.itemsize > 2):
        raise ImageError(
            f"expected an array of uint8, uint16, bool or float in 0..1, got {array.dtype}"
        )
    return array.astype(np.uint8) * np.uint8(255) if array.dtype.kind == "b" else array


def from_array(array: NDArray[Any], bit_depth: int | None, warn: Warn) -> Picture:
    """The scene, from what `samples_of` gave."""
    if array.dtype.kind == "f":
        array = _to_bytes(array)
    elif array.itemsize == 2:
        array = np.atleast_3d(to_image(Raster.of(array), bit_depth, warn))
    if array.shape[2] == 4:
        return on_white(Image.fromarray(array[..., :3]), Image.fromarray(array[..., 3]))
    return array.repeat(3, 2) if array.shape[2] == 1 else array


def _to_bytes(floats: NDArray[Any]) -> NDArray[np.uint8]:
    low, high = floats.min(), floats.max()
    if not (low >= -FLOAT_SLACK and high <= 1 + FLOAT_SLACK):
        found = "NaN" if np.isnan(low) else f"values from {low:.3g} to {high:.3g}"
        raise ImageError(
            f"a float image must lie in 0..1, but this one holds {found}. If it is already "
            "normalised, put foveate after the resize and crop and before the normalisation"
        )
    levels: NDArray[np.uint8] = np.rint(floats * np.float32(255)).clip(0, 255).astype(np.uint8)
    return levels


def to_array(
    picture: Picture, like: Any, bit_depth: int | None = None, mosaic: str | None = None
) -> Any:
    """The picture with the channels, layout and dtype of `like`, and for a tensor its device.

    With `bit_depth`, uint16 samples use that many bits, as those of `like` do. With `mosaic`,
    `like` has one channel, and the picture keeps its three.
    """
    shape, tensor = tuple(like.shape), is_tensor(like)
    planar = channels_first(shape, tensor)
    if mosaic:
        planar = planar or (tensor and len(shape) == 2)
        shape = (3, *picture.shape[:2]) if planar else picture.shape
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[1 if len(shape) == 2 else shape[0 if planar else 2]]
    array = picture if mode == "RGB" else np.array(Image.fromarray(picture).convert(mode))
    if len(shape) == 3:
        array = np.moveaxis(np.atleast_3d(array), -1, 0) if planar else np.atleast_3d(array)
    if not tensor:
        return _from_bytes(array, like.dtype, bit_depth)
    dtype = np.float32 if like.is_floating_point() else like.new_empty(0).cpu().numpy().dtype
    return like.new_tensor(_from_bytes(array, np.dtype(dtype), bit_depth)).as_subclass(type(like))


def stack(images: Sequence[Any], like: Any) -> Any:
    """Images from `to_array` as one batch, of the same type as `like`."""
    if not is_tensor(like):
        return np.stack(images)
    batch = like.new_empty((len(images), *images[0].shape))
    for n, image in enumerate(images):
        batch[n] = image
    return batch.as_subclass(type(like))


def _from_bytes(array: NDArray[np.uint8], dtype: np.dtype[Any], bits: int | None) -> NDArray[Any]:
    match dtype.kind:
        case "b":
            return np.asarray(array > 127, order="C")
        case "f":
            return np.asarray(array.astype(dtype, "C") / 255, dtype)
        case "u" if dtype.itemsize == 2:
            white = (1 << min(bits or 16, 16)) - 1
            return np.asarray(np.rint(array * (white / 255)), dtype, order="C")
    return array.astype(dtype, "C")
