"""Finding the images in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from foveate.errors import ImageError

T = TypeVar("T")

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".avif", ".bmp", ".tif", ".tiff"}
    | {".gif", ".heic", ".heif", ".ppm", ".pgm"}
)


def find_images(folder: Path) -> list[Path]:
    """Every image at any depth, sorted. Hidden files and folders are passed over."""
    if not folder.is_dir():
        raise ImageError(f"{folder} is not a folder")
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    if not found:
        raise ImageError(f"{folder} holds no images")
    return found


def spread(items: Sequence[T], limit: int | None) -> list[T]:
    """At most so many items, taken evenly, since a folder's order often follows its classes."""
    count = min(limit or len(items), len(items))
    return [items[n * len(items) // count] for n in range(count)]
