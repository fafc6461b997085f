"""Finding the images in a folder."""

import logging
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from foveate.errors import FoveateError, ImageError
from foveate.escaping import for_terminal
from foveate.images.reader import open_image

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".avif", ".bmp", ".tif", ".tiff"}
    | {".gif", ".heic", ".heif", ".ppm", ".pgm", ".pbm", ".pnm", ".mpo", ".jp2", ".dng"}
)
_CAMERA_RAW = (".nef", ".nrw", ".cr2", ".arw", ".sr2", ".pef", ".srw", ".3fr", ".iiq")
"""These start as a TIFF does, but what would be read is only their preview."""
_LITTER = ("._", ".ds_store", "__macosx", "thumbs.db", "desktop.ini", ".foveate")
"""How the names start of what programs leave in a folder for their own use."""
_NAMES_SHOWN = 5


def find_images(folder: Path, also: Collection[str] = ()) -> list[Path]:
    """Every image at any depth, and every file with a suffix in `also`, sorted.

    The rest, and all that is hidden, is passed over and named in one line of the log.
    """
    if not folder.is_dir():
        raise ImageError(f"{folder} is not a folder")
    found, others = [], []
    for path in sorted(_walk(folder, ())):
        if not path.name.startswith(".") and (path.suffix.lower() in also or _is_image(path)):
            found.append(path)
        else:
            others.append(str(path.relative_to(folder)))
    if others:
        more = f" and {len(others) - _NAMES_SHOWN:,} more" * (len(others) > _NAMES_SHOWN)
        _mention(f"in {folder}, not taken as images: {', '.join(others[:_NAMES_SHOWN])}{more}")
    if not found:
        raise ImageError(f"{folder} holds no images")
    return found


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, as data sets are often made of them, but never round a loop."""
    from foveate.files import DRAFT  # its imports would slow `import foveate`

    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name.lower().startswith(_LITTER) or DRAFT.match(path.name):
            continue
        if path.is_dir() and not path.name.startswith("."):
            yield from _walk(path, (*above, real))
        else:
            yield path


def _is_image(path: Path) -> bool:
    """By its suffix, or else by its whole header, since a text may start with "BM" or "P1"."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix.lower() in _CAMERA_RAW or not path.is_file():
        return False
    try:
        with open_image(path):
            return True
    except FoveateError as error:  # one that is too large, or needs an extra, is still an image
        return not isinstance(error, ImageError)


@lru_cache(maxsize=1)  # a command may search its folder twice
def _mention(note: str) -> None:
    logging.getLogger(__name__).warning("note: %s", for_terminal(note))


def spread[T](items: Sequence[T], limit: int | None) -> list[T]:
    """At most `limit` items, taken evenly, since a folder's order often follows its classes."""
    count = min(limit or len(items), len(items))
    return [items[n * len(items) // count] for n in range(count)]
