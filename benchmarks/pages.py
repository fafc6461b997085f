"""Reading and writing result files, and putting their tables into the docs."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from foveate import files

ROOT = Path(__file__).parent.parent
DOCS, RESULTS = ROOT / "docs", ROOT / "benchmarks" / "results"
STREET = ROOT / "service/foveate/server/playground/files/samples/street.webp"

type Record = dict[str, str]


def result(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def save(name: str, figures: object, indent: int | None = 2) -> None:
    text = json.dumps(figures, indent=indent, ensure_ascii=False)
    files.write(RESULTS / f"{name}.json", text + "\n")


def records(name: str, **wanted: str) -> list[Record]:
    """The rows of an experiment's CSV file that have the `wanted` values."""
    with (RESULTS / f"{name}.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def with_interval(
    record: Record, key: str, places: int = 1, scale: float = 100, sign: str = ""
) -> str:
    if not record.get(key):
        return ""
    value, low, high = (scale * float(record[key + end]) for end in ("", "_low", "_high"))
    return f"{value:{sign}z.{places}f} ({low:z.{places}f} to {high:z.{places}f})".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill(page: Path, *makers: Callable[[], str], **tables: str) -> None:
    """Replace the text between `<!-- NAME -->` and `<!-- /NAME -->` with that maker's table."""
    tables |= {make.__name__: make() for make in makers}
    text = page.read_text(encoding="utf-8")
    for name, content in tables.items():
        before, _, after = re.split(rf"<!-- /?{re.escape(name)} -->", text)
        text = f"{before}<!-- {name} -->\n{content}\n<!-- /{name} -->{after}"
    files.write(page, text)
