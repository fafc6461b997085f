"""Putting tables that were made from result files into the docs."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from foveate import files

ROOT = Path(__file__).parent.parent
DOCS, RESULTS = ROOT / "docs", ROOT / "benchmarks" / "results"


def result(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill(page: Path, tables: dict[str, str]) -> None:
    """Replace what stands between `<!-- NAME -->` and `<!-- /NAME -->`, for each name."""
    text = page.read_text(encoding="utf-8")
    for name, content in tables.items():
        before, _, after = re.split(rf"<!-- /?{re.escape(name)} -->", text)
        text = f"{before}<!-- {name} -->\n{content}\n<!-- /{name} -->{after}"
    files.write(page, text)
