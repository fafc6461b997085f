"""The scenes on which speed and load are measured."""

import io

import numpy as np
import skimage.data
from PIL import Image

from foveate.arrays import Picture
from foveate.images.framing import frame
from foveate.tasks.inference_protocol import Message, encode

PHOTOS = [getattr(skimage.data, name)() for name in ("coffee", "astronaut", "chelsea", "rocket")]
SIZES = {
    "32×32": (32, 32),
    "224×224": (224, 224),
    "1920×1080": (1080, 1920),
    "4000×3000": (3000, 4000),
}


def scene_of(height: int, width: int, photo: int = 0) -> Picture:
    """A photograph; for the large sizes, many side by side."""
    if height == width:
        return frame(PHOTOS[photo], height)
    margins = (0, height), (0, width), (0, 0)
    return np.pad(PHOTOS[photo], margins, "symmetric")[:height, :width].copy()


def jpeg_of(height: int, width: int, photo: int = 0) -> bytes:
    Image.fromarray(scene_of(height, width, photo)).save(file := io.BytesIO(), "jpeg", quality=90)
    return file.getvalue()


def inference(scene: Picture, binary: bool = True, **options: object) -> tuple[str, bytes, dict]:
    """The path, body and headers of an Open Inference request."""
    message = Message({"image": scene[None]}, options | {"binary_data_output": binary})
    return "/v2/models/foveate/infer", *encode(message, "inputs", binary)
