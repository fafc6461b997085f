"""A benchmark as named parts, each of which rewrites its own entry of one result file."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence

import typer

from benchmarks.pages import RESULTS, result
from benchmarks.timing import machine
from foveate import files


def run_parts(
    name: str, parts: Mapping[str, Callable[[], object]], chosen: Sequence[str] | None
) -> None:
    if unknown := set(chosen or ()) - set(parts):
        raise typer.BadParameter(f"expected some of {', '.join(parts)}, got {', '.join(unknown)}")
    if tuned := [key for key in os.environ if key.startswith("MALLOC_") or "_NUM_THREADS" in key]:
        raise typer.BadParameter(f"the figures are for a plain set-up; unset {' '.join(tuned)}")
    path = RESULTS / f"{name}.json"
    for part in chosen or parts:
        start, figures = time.monotonic(), parts[part]()
        print(f"{part}, in {time.monotonic() - start:.0f} s: {_text(figures)}", flush=True)
        earlier = result(name) if path.exists() else {}
        files.write(path, _text(earlier | {"machine": machine(), part: figures}))


def _text(figures: object) -> str:
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.5g}"))
    return json.dumps(rounded, indent=2, ensure_ascii=False) + "\n"
