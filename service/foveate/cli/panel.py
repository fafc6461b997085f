"""A panel that shows an episode: the scene, what each glimpse read, and the result."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from foveate.arrays import Picture
from foveate.episode import Result

SIDES = range(224, 513)
"""Each picture's longer side is brought within this."""
GAP, CAPTION = 8, 24


def draw_panel(scene: Picture, result: Result) -> Picture:
    side = min(max(*scene.shape, SIDES[0]), SIDES[-1])
    captions = [
        f"scene: {scene.size // 3:,} pixels",
        *(f"glimpse {n}: {len(g.samples):,} samples" for n, g in enumerate(result.glimpses, 1)),
        f"result: {result.share:.1%} read",
    ]
    pictures = chain([scene], (glimpse.draw() for glimpse in result.glimpses), [result.image])
    return contact_sheet([_fitted(picture, side) for picture in pictures], captions)


def contact_sheet(
    pictures: Sequence[Picture], captions: Sequence[str], columns: int = 0
) -> Picture:
    """Pictures of one size in a grid, each over its caption. By default the grid is near square."""
    columns = columns or (
        len(pictures) if len(pictures) <= 4 else math.ceil(math.sqrt(len(pictures)))
    )
    height, width = pictures[0].shape[0] + CAPTION + GAP, max(pictures[0].shape[1], SIDES[0]) + GAP
    sheet = Image.new(
        "RGB", (columns * width + GAP, math.ceil(len(pictures) / columns) * height + GAP), "white"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for n, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        left, top = GAP + n % columns * width, GAP + n // columns * height
        sheet.paste(Image.fromarray(picture), (left, top))
        pen.text((left, top + picture.shape[0] + 4), caption, "black", font)
    return np.asarray(sheet)


def _fitted(picture: Picture, side: int) -> Picture:
    scale = side / max(picture.shape[:2])
    size = max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1)
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BOX))
