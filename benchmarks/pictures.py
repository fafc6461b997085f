"""The docs' pictures, from the playground's street and scikit-image's public-domain photographs."""

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import foveate
from benchmarks.pages import DOCS, STREET
from foveate.arrays import Picture
from foveate.cli.panel import contact_sheet, draw_panel
from foveate.images import read_scene
from foveate.images.framing import frame


def comparison(name: str, scene: Picture) -> list[tuple[Picture, str]]:
    ours, even = (foveate.reconstruct(scene, 0.1, preset) for preset in ("default", "uniform"))
    return [
        (scene, name),
        (ours.image, "foveate, 10% read"),
        (even.image, "evenly binned, 10% read"),
    ]


def small_text() -> Picture:
    page = Image.new("RGB", (224, 224), "ivory")
    top = 4
    for size in (30, 24, 19, 16, 13, 11, 10, 9, 9, 8, 8, 8):
        ImageDraw.Draw(page).text(
            (6, top), "A camera reads every pixel, and needs few of them", "black", font_size=size
        )
        top += size + 4
    return np.asarray(page)


def street() -> Picture:
    """The windows on a street, and one of its signs magnified beside that of even bins."""
    scene, around_sign = read_scene(STREET), np.s_[531:587, 431:487]
    ours = foveate.reconstruct(scene, 0.02, "windows-signs")
    pen = ImageDraw.Draw(marked := Image.fromarray(ours.image))
    for each in ours.windows:
        pen.rectangle(
            (each.left - 4, each.top - 4, each.right + 4, each.bottom + 4), None, "gold", 4
        )
    even = foveate.reconstruct(scene, 0.02, "binned").image
    signs = [
        np.asarray(Image.fromarray(each[around_sign]).resize((240, 240)))
        for each in (ours.image, even)
    ]
    whole = np.asarray(marked.resize((408, 240), Image.Resampling.LANCZOS))
    return np.hstack(
        [
            contact_sheet([whole], ["a street of a megapixel: the overview and the windows"]),
            contact_sheet(signs, ["foveate, 2% read", "evenly binned, 2% read"]),
        ]
    )


def save(name: str, picture: Picture) -> None:
    Image.fromarray(picture).save(
        DOCS / "pictures" / name, optimize=True, quality=95, subsampling=0
    )


def main() -> None:
    """Draw the pictures in docs/pictures again."""
    save("street.png", street())
    astronaut = frame(skimage.data.astronaut(), 224, crop=1)
    save("astronaut.jpg", astronaut)
    save(
        "before-and-after.png",
        contact_sheet(*zip(*comparison("the scene", astronaut), strict=True)),
    )
    save("glimpses.png", draw_panel(astronaut, foveate.reconstruct(astronaut)))

    with_cat = frame(skimage.data.coffee(), 224).copy()
    with_cat[6:30, 192:216] = frame(skimage.data.chelsea(), 24, crop=1)
    hard = {
        "small text": small_text(),
        "fine texture": frame(read_scene(skimage.data.grass()), 224),
        "a small cat, top right": with_cat,
    }
    rows = [each for name, scene in hard.items() for each in comparison(name, scene)]
    save("failures.png", contact_sheet(*zip(*rows, strict=True), columns=3))
