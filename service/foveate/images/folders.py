"""Finding the images in a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from foveate.errors import ImageError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".avif", ".bmp", ".tif", ".tiff"}
    | {".gif", ".heic", ".heif", ".ppm", ".pgm"}
)


def find_images(folder: Path) -> list[Path]:
    """Every image at any depth, sorted. Hidden files and folders are passed over."""
    if not folder.is_dir():
        raise ImageError(f"{folder} is not a folder")
    found = sorted(_walk(folder, ()))
    if not found:
        raise ImageError(f"{folder} holds no images")
    return found


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, as data sets are often made of them, but never round a loop."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.suffix.lower() in SUFFIXES:
            yield path


def spread[T](items: Sequence[T], limit: int | None) -> list[T]:
    """At most so many items, taken evenly, since a folder's order often follows its classes."""
    count = min(limit or len(items), len(items))
    return [items[n * len(items) // count] for n in range(count)]
