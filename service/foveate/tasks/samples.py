"""Four photographs on which to try a model when its user has given none.

`samples.webp` holds, from the left: Chelsea, by Stefan van der Walt (CC0); a coffee, by Rachel
Michetti, courtesy of Pikolo Espresso Bar (CC0); the launch of DSCOVR, by SpaceX (public domain);
and Grace Hopper, by James S. Davis of the US Navy (public domain).
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

IMAGENET_CLASSES = ((281, 282, 285), (504, 967, 968), (657, 744, 812), (652,))
"""The right answers for each photograph: cats, cups, rockets and a military uniform."""
SIDE = 256


def sample_pictures(shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Photographs × views × H×W×3. The views are whole, close, blurred and turned."""
    with Image.open(Path(__file__).with_suffix(".webp")) as sheet:
        photos = [sheet.crop((left, 0, left + SIDE, SIDE)) for left in range(0, sheet.width, SIDE)]

    def views(photo: Image.Image) -> list[Image.Image]:
        close = ImageOps.mirror(photo.crop((50, 30, 210, 190)))
        turned = photo.rotate(20, Image.Resampling.BILINEAR)
        return [ImageOps.crop(photo, 16), close, photo.resize((72, 72)), ImageOps.crop(turned, 32)]

    resized = [
        [view.resize(shape[::-1], Image.Resampling.BILINEAR) for view in views(photo)]
        for photo in photos
    ]
    return np.array(resized, np.uint8)
