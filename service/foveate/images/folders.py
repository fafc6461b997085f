"""Finding the images in a folder."""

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
