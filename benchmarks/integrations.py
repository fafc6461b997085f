"""What the shells cost: the transform in a DataLoader, and each route on one core.

python -m benchmarks.integrations

It needs two idle cores, and rewrites its tables in the docs.
"""

import json
import math
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from torch.utils.data import DataLoader

import foveate
from benchmarks.pages import DOCS, RESULTS, fill, table
from benchmarks.timing import machine, milliseconds, resident_megabytes
from foveate import files
from foveate.images.framing import frame
from foveate.images.writer import encode
from foveate.inference import messages
from tests.programs import running_server

PHOTO = skimage.data.coffee()
SCENE = frame(PHOTO, 224)
LOAD = 0.7
"""The share of each core that the sizing table plans to use."""


def loader() -> dict[str, float]:
    """Images a second, once the workers are up."""
    scenes, step = [SCENE] * 160, foveate.Foveate()
    loaders = {
        workers: DataLoader(
            scenes, 8, num_workers=workers, persistent_workers=workers > 0, collate_fn=step
        )
        for workers in (0, 2)
    }
    times = milliseconds({str(n): partial(list, each) for n, each in loaders.items()}, 5)
    alone, paired = (1000 * len(scenes) / taken for taken in times.values())
    return {"one_process": alone, "two_workers": paired, "efficiency": paired / (2 * alone)}


def service() -> dict[str, Any]:
    """The server's processor time for one request of each kind, which waiting does not change."""
    large = np.pad(PHOTO, ((0, 680), (0, 1320), (0, 0)), "symmetric")
    infer = partial(messages.encode, side="inputs")
    binary = infer(messages.Message({"image": SCENE[None]}, {"binary_data_output": 1}), binary=True)
    text = infer(messages.Message({"image": SCENE[None]}), binary=False)
    requests = {
        "224×224, `/v2` in binary": ("/v2/models/foveate/infer", *binary, 100),
        "224×224, `/v2` in JSON": ("/v2/models/foveate/infer", *text, 40),
        "224×224, JPEG to PNG": ("/v1/reconstruct", encode(SCENE, "jpeg"), {}, 100),
        "1920×1080, JPEG to PNG": ("/v1/reconstruct", encode(large, "jpeg"), {}, 4),
    }
    start = time.perf_counter()
    with running_server("--workers", 1) as server:
        pid = server.process.pid
        footprint = {"start_s": time.perf_counter() - start, "idle_mb": resident_megabytes(pid)}
        costs = {
            name: _cost(pid, partial(server.http.post, path, content=body, headers=headers), count)
            for name, (path, body, headers, count) in requests.items()
        }
        return {**footprint, "peak_mb": resident_megabytes(pid, peak=True), "core_ms": costs}


def _cost(pid: int, post: Callable[[], Any], count: int) -> float:
    def used() -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
        return 1000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    post()
    before = used()
    for _ in range(count):
        post().raise_for_status()
    return (used() - before) / count


def write_tables(figures: dict[str, Any]) -> None:
    rates, server = figures["loader"], figures["service"]
    rows = (
        [name, f"{cost:.1f}", f"{1000 / cost:.0f}"]
        + [math.ceil(rate * cost / 1000 / LOAD) for rate in (100, 1000)]
        for name, cost in server["core_ms"].items()
    )
    header = ["request", "core ms", "a second on a core", "cores for 100 a second", "for 1,000"]
    sizing = (
        f"{table(header, rows)}\n\nThe budget is 0.1, and cores are planned at {LOAD:.0%} load. A "
        f"server holds {server['idle_mb']:.0f} MB when idle,\nand {server['peak_mb']:.0f} MB at "
        f"its peak in these requests. Measured on {figures['machine']}."
    )
    scaling = (
        f"At 224×224, one process gives {rates['one_process']:.0f} images a second and two workers "
        f"{rates['two_workers']:.0f}, which is {rates['efficiency']:.0%} of twice\nthat "
        f"(`python -m benchmarks.integrations`; {figures['machine']})."
    )
    fill(DOCS / "deployment.md", {"sizing": sizing})
    fill(DOCS / "integrations.md", {"loader": scaling})


def main() -> None:
    figures = {"machine": machine(), "loader": loader(), "service": service()}
    text = json.dumps(figures, indent=2, ensure_ascii=False) + "\n"
    files.write(RESULTS / "integrations.json", text)
    write_tables(figures)
    print(text)


if __name__ == "__main__":
    main()
