"""A server of ours under load and faults, on loopback."""

import http.client
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from statistics import median
from typing import Annotated, Any

import numpy as np
import typer

import foveate
from benchmarks.load.soak import soak
from benchmarks.load.tables import targets, write_pages
from benchmarks.scenes import jpeg_of
from benchmarks.timing import resident_megabytes, run_parts
from benchmarks.wrk import flood
from foveate.images import read_scene
from foveate.server.settings import Settings
from tests.programs import Server, running_server
from tests.server.gauges import held
from tests.server.raw import request, sending
from tests.server.streaming import eventually, stream

HUGE = 5760, 8680
"""Just within the limit of 50 megapixels."""
OVERLOAD, CONNECTIONS = 13, 512
"""The multiple of the capacity that is aimed at, since wrk falls a little short of its aim."""


def overload() -> dict[str, float]:
    """wrk sends one photograph and a thread sends others, so that swapped replies would show."""
    file, others = jpeg_of(224, 224), [jpeg_of(224, 224, photo) for photo in (1, 2, 3)]
    pictures = cycle([(other, foveate.reconstruct(other).image) for other in others])

    def calm_rate() -> float:
        calm = pool.submit(flood, server, file, 8, 4)
        _during([calm], partial(_health_ms, server))  # as in the storm, since it takes its share
        return calm.result().right / calm.result().seconds

    with running_server() as server, ThreadPoolExecutor(2) as pool:
        flood(server, file, 8, 3)  # workers start as the load calls for them
        before = calm_rate()
        rest = (CONNECTIONS - Settings().max_jobs) / (OVERLOAD * before)
        storm = pool.submit(flood, server, file, CONNECTIONS, 10, rest)
        eventually(lambda: held(server)["jobs"] > 8)
        beside = pool.submit(_during, [storm], lambda: _outcome(server, *next(pictures)), 0.2)
        health = _during([storm], partial(_health_ms, server))
        replies, outcomes = storm.result(), Counter(beside.result())
        eventually(lambda: not held(server)["jobs"])
        capacity = (before + calm_rate()) / 2
    return {
        "capacity": capacity,
        "offered": (replies.right + replies.shed) / replies.seconds,
        "served": (replies.right + outcomes["right"]) / replies.seconds,
        "right": replies.right + outcomes["right"],
        "shed": replies.shed + outcomes["shed"],
        "wrong": replies.wrong + outcomes["wrong"],
        "health_checks": len(health),
        "health_median_ms": median(health),
        "health_worst_ms": max(health),
    }


def large(count: int) -> dict[str, dict[str, float]]:
    """`count` huge requests at once, beside a steady run of small ones."""
    huge, small, figures = jpeg_of(*HUGE), jpeg_of(224, 224), {}

    def small_ms() -> float:
        reply = server.http.post("/v1/reconstruct", content=small).raise_for_status()
        return 1000 * reply.elapsed.total_seconds()

    def post(query: str) -> int:
        path = f"/v1/reconstruct?{query}"
        with server.http.stream("POST", path, content=huge, timeout=None) as reply:
            for _ in reply.iter_raw():  # joining the pieces would hold up this process's clock
                pass
        return reply.status_code

    for query in ("preset=default", "preset=smooth", "budget=1"):
        with running_server() as server, ThreadPoolExecutor(count) as pool:
            usual = median(small_ms() for _ in range(20))
            posts = [pool.submit(post, query) for _ in range(count)]
            times = _during(posts, small_ms)
            statuses = Counter(each.result() for each in posts)
            figures[query] = {
                "served": statuses[200],
                "shed": statuses[503],
                "small_requests": len(times),
                "worst_delay_ms": max(times) - usual,
                "peak_mb": resident_megabytes(server.process.pid, peak=True),
            }
    return figures


def sigterm() -> dict[str, float]:
    files = [jpeg_of(1080, 1920, photo) for photo in range(4)]
    pictures = [foveate.reconstruct(file).image for file in files]
    with running_server() as server, ThreadPoolExecutor(8) as pool, ExitStack() as sockets:
        clients = [sockets.enter_context(stream(server, max_queue=None)) for _ in range(8)]
        for client in clients:
            client.ask("open", jpeg_of(224, 224), rate=2000)
            client.send("run", pictures="none")
        outcomes = pool.map(partial(_outcome, server), 2 * files, 2 * pictures)
        eventually(lambda: held(server)["jobs"] == 8)
        server.process.terminate()
        start = time.perf_counter()
        endings = [[reply["type"] for reply in client.rest()[0][-3:]] for client in clients]
        server.process.wait()
        return {
            "exit_seconds": time.perf_counter() - start,
            "in_flight": 2 * len(files) + len(clients),
            "finished": list(outcomes).count("right") + endings.count(["done", "error", "summary"]),
        }


def departures() -> dict[str, float]:
    """Five clients send 12 megapixels each and hang up, and then an honest one asks."""
    file = jpeg_of(3000, 4000)
    with running_server() as server:
        with ExitStack() as clients:
            for _ in range(5):
                clients.enter_context(sending(server, request(file)))
            time.sleep(0.3)
        start = time.perf_counter()
        while (reply := server.http.post("/v1/reconstruct", content=file)).status_code == 503:
            time.sleep(0.05)
        refused = time.perf_counter() - start - reply.raise_for_status().elapsed.total_seconds()
    return {"refused_seconds": refused}


def sigint(timeout: int = 2) -> dict[str, float]:
    """More work is in flight than can finish within the shutdown's `timeout`."""
    file = jpeg_of(3000, 4000)
    with running_server("--shutdown-timeout", timeout) as server, ThreadPoolExecutor(5) as pool:
        posts = [pool.submit(server.http.post, "/v1/reconstruct", content=file) for _ in range(5)]
        eventually(lambda: held(server)["jobs"] == 5)
        server.process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        server.process.wait()
        seconds = time.perf_counter() - start
        statuses = Counter(each.result().status_code for each in posts)
    return {"timeout": timeout, "seconds": seconds, "served": statuses[200], "shed": statuses[503]}


def _during(work: Iterable[Future[Any]], probe: Callable[[], Any], rest: float = 0.02) -> list[Any]:
    findings = []
    while not all(each.done() for each in work):
        findings.append(probe())
        time.sleep(rest)
    return findings


def _outcome(server: Server, file: bytes, expected: np.ndarray) -> str:
    reply = server.http.post("/v1/reconstruct", content=file)
    if reply.status_code == 503 and "Retry-After" in reply.headers:
        return "shed"
    right = reply.is_success and np.array_equal(read_scene(reply.content), expected)
    return "right" if right else "wrong"


def _health_ms(server: Server) -> float:
    """On a new connection, as an orchestrator asks."""
    start = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("GET", "/healthz")
        if (status := connection.getresponse().status) != 200:
            raise RuntimeError(f"/healthz answered {status}")
    return 1000 * (time.perf_counter() - start)


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    minutes: Annotated[float, typer.Option(min=1.5, help="The length of the soak.")] = 10,
) -> None:
    """Needs two idle cores and wrk. Rewrites its table, and fails if a target is missed."""
    known = {
        "overload": overload,
        "one_large": partial(large, 1),
        "eight_large": partial(large, 8),
        "departures": departures,
        "sigterm": sigterm,
        "sigint": sigint,
        "soak": partial(soak, minutes),
    }
    run_parts("load", known, parts)
    write_pages()
    if missed := [target.what for target in targets() if not target.met]:
        raise SystemExit(f"missed: {'; '.join(missed)}")
