"""Writing files so that an interruption leaves none half-written, and reading text files."""

import hashlib
import os
import re
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from foveate.errors import TextError

DRAFT = re.compile(r"\.([0-9a-f]{16})-[0-9a-f]{32}")
"""How a draft's name starts: with its file's mark, and then a random part."""

before_replacing: ContextVar[Callable[[Path, Path], None]] = ContextVar("before_replacing")
"""If set, it is given each finished draft and the file's real path. It can refuse by raising."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden draft beside `path`, with the same suffix, that takes its place on success.

    A symbolic link is written through. Other hard links to the file keep its old content.
    """
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        yield path
        return
    suffix, path = path.suffix, path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{mark(path)}-{uuid.uuid4().hex}{suffix}")
    try:
        if path.exists():  # it may be private
            draft.touch(0o600)
        yield draft
        if check := before_replacing.get(None):
            check(draft, path)
        if path.exists():
            _copy_permissions(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def discard_drafts(paths: Iterable[Path]) -> None:
    """Remove the drafts of these files that a killed process left behind."""
    marks = {(path.parent, mark(path)) for path in map(Path.resolve, paths)}
    for folder in {folder for folder, _ in marks}:
        for found in list(folder.glob(".*-*")):
            if (draft := DRAFT.match(found.name)) and (folder, draft[1]) in marks:
                found.unlink(missing_ok=True)


def mark(path: Path) -> str:
    """Stands for a file's name inside another name, where the whole one may not fit."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]


def _copy_permissions(old: Path, new: Path) -> None:
    """The owner, group, mode and access lists, as far as this user and file system allow."""
    status = old.stat()
    if hasattr(os, "chown"):  # Windows has none
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):
        shutil.copystat(old, new)
        os.utime(new)  # the old times were copied too
        if new.stat().st_gid != status.st_gid:  # one group's rights must not pass to another
            new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The file's text, as an editor, a spreadsheet or PowerShell may have saved it."""
    import charset_normalizer  # slow to import, and seldom needed

    try:
        match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise TextError(f"cannot open {path}: {error.strerror}") from error
    if match is None:
        raise TextError(f"{path} is not text; save it as plain text or CSV, in UTF-8")
    return str(match)
