"""Clocks and memory readings, and running a timed benchmark in parts. Linux only."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

import typer

from benchmarks.pages import result, save


def milliseconds(calls: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The median time of each call. They take turns, so that a busy machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(taken) for name, taken in times.items()}


def resident_megabytes(pid: int, peak: bool = False) -> float:
    """Of a process and its children. Pages that they share count for each, as do their peaks."""
    status = "".join((each / "status").read_text() for each in _family(pid))
    sizes = re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)
    return sum(map(int, sizes)) * 1024 / 1e6


def processor_seconds(pid: int) -> float:
    """Of a process and its children."""
    ticks = (n for each in _family(pid) for n in (each / "stat").read_text().split()[13:15])
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _family(pid: int) -> list[Path]:
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [Path("/proc", each) for each in (str(pid), *children.split())]


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{processor[0] if processor else 'unknown processor'}, {os.cpu_count()} cores"


def run_parts(
    name: str, parts: Mapping[str, Callable[[], object]], chosen: Sequence[str] | None
) -> None:
    """Measure the `chosen` parts, or all. Each rewrites its own entry of the result file."""
    if unknown := set(chosen or ()) - set(parts):
        raise typer.BadParameter(f"expected some of {', '.join(parts)}, got {', '.join(unknown)}")
    if tuned := [key for key in os.environ if key.startswith("MALLOC_") or "_NUM_THREADS" in key]:
        raise typer.BadParameter(f"the figures are for a plain set-up; unset {' '.join(tuned)}")
    for part in chosen or parts:
        start, text = time.monotonic(), json.dumps(parts[part]())
        figures = json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
        print(f"{part}, in {time.monotonic() - start:.0f} s: {figures}", flush=True)
        save(name, result(name) | {"machine": machine(), part: figures})
