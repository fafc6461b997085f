"""A server's throughput, processor time and memory."""

import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import foveate
from benchmarks.scenes import SIZES, inference, jpeg_of, scene_of
from benchmarks.timing import processor_seconds, resident_megabytes
from benchmarks.wrk import flood
from foveate.server.settings import Settings
from tests.programs import running_server

TURNS = {"32×32": (2, 2), "224×224": (3, 3), "1920×1080": (1, 8)}
"""How often the library and the server take turns at each size, and for how many seconds."""
FOOTPRINTS = ("default", "uniform", "smooth")


def throughput() -> dict[str, dict[str, float]]:
    """Pictures a second under wrk, and from the library in a process for each worker."""
    figures, cores = {}, Settings().workers
    with running_server() as server, ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        flood(server, jpeg_of(224, 224), 4 * cores, 3)  # workers start as the load calls for them
        for size, (turns, seconds) in TURNS.items():
            file, library, served = jpeg_of(*SIZES[size]), 0.0, 0.0
            for _ in range(turns):
                library += sum(pool.map(_library_rate, [file] * cores, [seconds] * cores))
                replies = flood(server, file, 4 * cores, seconds)
                if replies.shed or replies.wrong:
                    raise RuntimeError(f"expected only pictures, got {replies}")
                served += replies.right / replies.seconds
            figures[size] = {"library": library / turns, "wrk": served / turns}
    return figures


def _library_rate(file: bytes, seconds: float) -> float:
    foveate.reconstruct(file)
    start, count = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < seconds:
        foveate.reconstruct(file)
        count += 1
    return count / taken


def sizing() -> dict[str, float]:
    """The server's processor time for one request of each kind. Waiting does not count."""
    requests = {
        "224×224, `/v2` in binary": (*inference(scene_of(224, 224)), 100),
        "224×224, `/v2` in JSON": (*inference(scene_of(224, 224), binary=False), 40),
        "224×224, JPEG to PNG": ("/v1/reconstruct", jpeg_of(224, 224), {}, 100),
        "1920×1080, JPEG to PNG": ("/v1/reconstruct", jpeg_of(1080, 1920), {}, 4),
    }
    costs = {}
    with running_server("--workers", 1) as server:
        for name, (path, body, headers, count) in requests.items():
            server.http.post(path, content=body, headers=headers)
            before = processor_seconds(server.process.pid)
            for _ in range(count):
                server.http.post(path, content=body, headers=headers).raise_for_status()
            costs[name] = 1000 * (processor_seconds(server.process.pid) - before) / count
    return costs


def footprint() -> dict[str, object]:
    small, large, peaks = jpeg_of(224, 224), jpeg_of(3000, 4000), {}
    for preset in FOOTPRINTS:
        start = time.perf_counter()
        with running_server() as server:
            server.http.post("/v1/reconstruct", content=small).raise_for_status()
            first_answer, idle = time.perf_counter() - start, resident_megabytes(server.process.pid)
            server.http.post(f"/v1/reconstruct?preset={preset}", content=large).raise_for_status()
            peaks[preset] = resident_megabytes(server.process.pid, peak=True)
    code = "import time; t = time.perf_counter(); import foveate; print(time.perf_counter() - t)"
    imported = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    return {
        "first_answer_s": first_answer,
        "idle_mb": idle,
        "peak_12mp_mb": peaks,
        "import_s": imported,
    }
