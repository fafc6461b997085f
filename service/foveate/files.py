"""Writing files so that an interruption leaves none half-written."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden draft beside `path`, with the same suffix, that takes its place on success."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        yield path
        return
    suffix, path = path.suffix, path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{_mark(path)}-{uuid.uuid4().hex}{suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def discard_drafts(paths: Iterable[Path]) -> None:
    """Remove the drafts of these files that a killed process left behind."""
    drafts = {path.with_name(f".{_mark(path)}") for path in map(Path.resolve, paths)}
    for folder in {draft.parent for draft in drafts}:
        for found in list(folder.glob(".*-*")):
            if folder / found.name.partition("-")[0] in drafts:
                found.unlink(missing_ok=True)


def _mark(path: Path) -> str:
    """What a draft's name says of its file, whose own name may leave no room to add to it."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
