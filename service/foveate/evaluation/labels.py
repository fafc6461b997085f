"""Folders of images, labelled by a `labels.csv`, by a sub-folder a class, or not at all."""

import csv
import io
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import LabelError
from foveate.files import read_text
from foveate.images.folders import find_images
from foveate.tasks.class_names import fitted

TABLES = ("labels.csv", "gt-final_test.csv")  # the second comes with GTSRB's test set
FILE_COLUMNS = ("file", "filename", "file name", "path", "image")
CLASS_COLUMNS = ("class", "label", "classid", "class id", "text")
BY_NAME = "the outputs' names"


@dataclass(frozen=True)
class Example:
    path: Path
    label: int | None = None


def find_examples(folder: Path, classes: Sequence[Sequence[str]] = ()) -> list[Example]:
    """The folder's images. `classes` holds each output's names, to match labels that are words."""
    labels = find_labels(folder)
    numbers = _numbers(set(filter(None, labels.values())), classes)
    return [Example(path, numbers[name] if name else None) for path, name in labels.items()]


def find_labels(folder: Path) -> dict[Path, str | None]:
    """The folder's images, each with its label as it is written, if the folder has labels."""
    images = find_images(folder)
    beside = {path.name.lower(): path for path in folder.iterdir()}
    if table := next((beside[name] for name in TABLES if name in beside), None):
        named = _from_table(table, images)
    elif all(path.parent == folder for path in images):
        return dict.fromkeys(images)
    elif stray := next((path for path in images if path.parent == folder), None):
        raise LabelError(f"{stray} is outside the class folders, so it has no class")
    else:
        named = {path: path.relative_to(folder).parts[0] for path in images}
    return dict(sorted(named.items()))


def class_orders(
    labels: set[str], classes: Sequence[Sequence[str]], outputs: int | None
) -> dict[str, dict[str, int]]:
    """Each usual way of giving the labels to a model's outputs, by name. The plainest comes first.

    `outputs` counts them, where it is known. Where its `classes` name the labels, there is one way.
    """
    if (names := fitted(classes, outputs or len(classes))) is None:
        if len(classes) + 1 != outputs:
            raise LabelError(f"the classifier has {outputs} outputs, but {len(classes)} are named")
        return _with_background(BY_NAME, _numbers(labels, classes), "a background last")
    numbers = {label: n for label in labels if (n := _number(label)) is not None}
    known = {plain(alias) for aliases in classes for alias in aliases}
    if all(plain(label) in known for label in labels) or (classes and len(numbers) < len(labels)):
        return {BY_NAME: _numbers(labels, names)}

    count = outputs or len(labels)
    orders: dict[str, dict[str, int]] = {}
    if len(numbers) == len(labels):
        orders |= _with_background("the labels' numbers", numbers)
        orders["the labels' numbers, less 1"] = {label: n - 1 for label, n in numbers.items()}
        for name, texts in _as_text(count).items():  # the folder may lack some classes
            ranks = _ranks(texts)
            orders[name] = {label: ranks.get(str(n), -1) for label, n in numbers.items()}
        if count == len(labels):
            orders["the labels' numbers, in order"] = _ranks(
                sorted(labels, key=numbers.__getitem__)
            )
    for name, key in (("sorted as text", str), ("sorted without regard to case", str.casefold)):
        if count - len(labels) in (0, 1):
            orders |= _with_background(
                f"the labels {name}", _ranks(sorted(sorted(labels), key=key))
            )
    usable: dict[str, dict[str, int]] = {}
    for name, order in orders.items():
        inside = all(0 <= n < (outputs or math.inf) for n in order.values())
        if inside and order not in usable.values():
            usable[name] = order
    if not usable:
        last = max(_numbers(labels, classes).values())
        raise LabelError(
            f"the labels name class {last}, but the model has only the outputs 0 to {count - 1}"
        )
    return usable


def _as_text(outputs: int) -> dict[str, list[str]]:
    """The outputs' labels, where folders named by numbers were sorted as `ImageFolder` does."""
    from_0, from_1, fewer = (
        sorted(map(str, span))
        for span in (range(outputs), range(1, outputs + 1), range(outputs - 1))
    )
    return {
        "the numbers from 0, sorted as text": from_0,
        "the numbers from 1, sorted as text": from_1,
        "the numbers from 0, sorted as text, after a background": ["background", *fewer],
    }


def _with_background(
    name: str, order: dict[str, int], without: str = ""
) -> dict[str, dict[str, int]]:
    shifted = {label: n + 1 for label, n in order.items()}
    return {f"{name}, {without}".rstrip(", "): order, f"{name}, after a background": shifted}


def _ranks(ordered: Sequence[str]) -> dict[str, int]:
    return {label: n for n, label in enumerate(ordered)}


def _number(label: str) -> int | None:
    digits = re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", label)
    return int(digits[1]) if digits else None


def plain(text: str) -> str:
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
    names = [plain(cell) for cell in row]
    file, label = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (FILE_COLUMNS, CLASS_COLUMNS)
    )
    return None if file is None or label is None else (file, label)


def _numbers(names: set[str], classes: Sequence[Sequence[str]]) -> dict[str, int]:
    """Each label's output. A label that fits no output, or several, is refused."""
    usual, other = defaultdict(set), defaultdict(set)
    for number, aliases in enumerate(classes):
        usual[plain(aliases[0])].add(number)
        for alias in aliases:
            other[plain(alias)].add(number)

    def output(name: str) -> int:
        fits = usual.get(plain(name)) or other.get(plain(name)) or set()
        if not fits and (number := _number(name)) is not None:
            fits = {number}
        if len(fits) > 1:
            raise LabelError(f"the class {name!r} fits the outputs {sorted(fits)}; use its number")
        if not fits:
            raise LabelError(
                f"cannot match the class {name!r} to an output of the classifier. Use the outputs' "
                "numbers as labels, give their names with --classes, or pass --unlabelled"
            )
        return next(iter(fits))

    return {name: output(name) for name in sorted(names)}
