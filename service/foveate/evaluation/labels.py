"""Folders of images, labelled by a `labels.csv`, by a sub-folder a class, or not at all."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import LabelError
from foveate.files import read_text
from foveate.images.folders import find_images

TABLES = ("labels.csv", "gt-final_test.csv")  # the second comes with GTSRB's test set
FILE_COLUMNS = ("file", "filename", "file name", "path", "image")
CLASS_COLUMNS = ("class", "label", "classid", "class id")


@dataclass(frozen=True)
class Example:
    path: Path
    label: int | None = None


def find_examples(folder: Path, classes: Sequence[Sequence[str]] = ()) -> list[Example]:
    """The folder's images. `classes` holds each output's names, to match labels that are words."""
    images = find_images(folder)
    beside = {path.name.lower(): path for path in folder.iterdir()}
    if table := next((beside[name] for name in TABLES if name in beside), None):
        named = _from_table(table, images)
    elif all(path.parent == folder for path in images):
        return [Example(path) for path in images]
    elif stray := next((path for path in images if path.parent == folder), None):
        raise LabelError(f"{stray} is outside the class folders, so it has no class")
    else:
        named = {path: path.relative_to(folder).parts[0] for path in images}
    numbers = _numbers(set(named.values()), classes)
    return [Example(path, numbers[name]) for path, name in sorted(named.items())]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def _from_table(table: Path, images: Sequence[Path]) -> dict[Path, str]:
    on_disk = {unicodedata.normalize("NFC", str(path)): path for path in images}
    named: dict[Path, str] = {}
    for line, file, name in _rows(table):
        if not (file and name):
            raise LabelError(f"{table}, line {line}: expected both a file and a class")
        path = table.parent / file.replace("\\", "/")
        path = on_disk.get(unicodedata.normalize("NFC", str(path)), path)
        if named.setdefault(path, name) != name:
            raise LabelError(f"{table}, line {line}: {file} is both {named[path]!r} and {name!r}")
    if not named:
        raise LabelError(f"{table} has a header but no rows")
    return named


def _rows(table: Path) -> Iterator[tuple[int, str, str]]:
    """The line, file and class of each row under the header, whichever delimiter the header has."""
    text = read_text(table)
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        columns = None
        try:
            for row in reader:
                if columns is None:
                    columns = _columns(row)
                elif any(cell.strip() for cell in row) and _columns(row) is None:
                    file, name = (row[n].strip() if n < len(row) else "" for n in columns)
                    yield reader.line_num, file, name
        except csv.Error as error:
            raise LabelError(f"{table}, line {reader.line_num}: {error}") from error
        if columns:
            return
    raise LabelError(f"expected {table} to have a header with the columns 'file' and 'class'")


def _columns(row: Sequence[str]) -> tuple[int, int] | None:
    names = [_plain(cell) for cell in row]
    file, label = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (FILE_COLUMNS, CLASS_COLUMNS)
    )
    return None if file is None or label is None else (file, label)


def _numbers(names: set[str], classes: Sequence[Sequence[str]]) -> dict[str, int]:
    """Each label's output. A label that fits no output, or several, is refused."""
    usual, other = defaultdict(set), defaultdict(set)
    for number, aliases in enumerate(classes):
        usual[_plain(aliases[0])].add(number)
        for alias in aliases:
            other[_plain(alias)].add(number)

    def output(name: str) -> int:
        fits = usual.get(_plain(name)) or other.get(_plain(name)) or set()
        if not fits and (digits := re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", name)):
            fits = {int(digits[1])}
        if len(fits) > 1:
            raise LabelError(f"the class {name!r} fits the outputs {sorted(fits)}; use its number")
        if not fits:
            raise LabelError(
                f"cannot match the class {name!r} to an output of the classifier. Use the outputs' "
                "numbers as labels, give their names with --classes, or pass --unlabelled"
            )
        return next(iter(fits))

    return {name: output(name) for name in sorted(names)}
