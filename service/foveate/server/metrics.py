"""The server's ledger, and the Prometheus metrics that are read from it."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foveate.ledger import Link, Totals
from foveate.protocol.documents import Rates, Usage
from foveate.server.limits.capacity import Limits

WINDOWS = (1, 10, 60)
"""The seconds over which recent rates are given."""

BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Meter:
    """The reads of all requests and streams. Each is added before its reply leaves.

    It belongs to the event loop. Its methods are coroutines, since on Ray it is in another process.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.totals = Totals()
        self._clock, self._start = clock, clock()
        self._by_second: deque[tuple[int, Totals]] = deque(maxlen=max(WINDOWS) + 1)

    async def add(self, added: Totals) -> None:
        self.totals += added
        second = int(self._age())
        if self._by_second and self._by_second[-1][0] == second:
            added += self._by_second.pop()[1]
        self._by_second.append((second, added))

    async def usage(self, link: Link) -> Usage:
        return Usage.of(self.totals, link, self._age())

    async def rates(self, seconds: int) -> Rates:
        now = int(self._age())
        within = [totals for second, totals in self._by_second if 0 < now - second <= seconds]
        totals = sum(within, Totals())
        return Rates(
            seconds=seconds,
            pixels_per_second=totals.pixels_read / seconds,
            bytes_per_second=totals.bytes / seconds,
            glimpses_per_second=totals.glimpses / seconds,
            frames_per_second=totals.frames / seconds,
        )

    def _age(self) -> float:
        return self._clock() - self._start


@dataclass(frozen=True)
class Scrape:
    """The metrics at one moment, as Prometheus's encoders take them."""

    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Metrics:
    def __init__(self, meter: Meter, limits: Limits) -> None:
        self._meter, self._limits = meter, limits
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        histogram = partial(Histogram, buckets=BUCKETS, registry=self.registry)
        self.requests = histogram(
            "foveate_request_seconds",
            "Wall time from an HTTP request to the start of its reply.",
            ("route", "status"),
        )
        self.steps = histogram(
            "foveate_stream_step_seconds",
            "Wall time to answer a stream's message, or for one step of a run, without pacing.",
            ("type",),
        )

    async def scrape(self) -> Scrape:
        usage = await self._meter.usage(Link())
        return Scrape([*self._families(usage), *self.registry.collect()])

    def _families(self, usage: Usage) -> Iterator[Metric]:
        counters = {each.name: each.name for each in fields(Totals)} | {"sample_bytes": "bytes"}
        for name, field in counters.items():
            meaning = Usage.model_fields[field].description or ""
            yield CounterMetricFamily(f"foveate_{name}", meaning, getattr(usage, field))
        for name, capacity in vars(self._limits).items():
            yield GaugeMetricFamily(f"foveate_{name}", f"The {capacity.what}.", capacity.held)


class Timing:
    """Middleware that times each request under its route, never under a path a client made up."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._requests = app, metrics.requests
        self._routes: dict[str, str] = {}
        """The route of each path that has done work, for requests that are shed before routing."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                path = scope["path"]
                route = getattr(scope.get("route"), "path", None) or self._routes.get(path, "other")
                if (scope["method"], message["status"]) == ("POST", 200):
                    self._routes[path] = route
                self._requests.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, timed if scope["type"] == "http" else send)
