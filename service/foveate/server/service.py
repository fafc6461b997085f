"""What all of one server's routes share.

It does not import FastAPI, so that the first worker can start while that is imported.
"""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from starlette.requests import HTTPConnection

from foveate.observer.networks.models import as_models
from foveate.options import Options
from foveate.server.limits.capacity import Limits, ShutdownError
from foveate.server.limits.interruption import Interruptible
from foveate.server.metrics import Meter, Metrics
from foveate.server.model_pools import classifier_pool, detector_pool
from foveate.server.settings import Settings, listed
from foveate.server.workers import jobs
from foveate.server.workers.pool import Workers
from foveate.server.workers.worker import load_plugins

LARGE_BODY = 1_000_000


class Service:
    """All that can fail is loaded here or by `workers.check`, before the server listens.

    `stopping` is set when shutdown begins. `active` holds the requests and streams in flight.
    Replicas that are given the same `meter` keep one ledger.
    """

    def __init__(self, settings: Settings, meter: Meter | None = None) -> None:
        load_plugins(plugins := listed(settings.plugins))
        self.settings, self.limits = settings, Limits(settings)
        models = as_models(settings.models, settings.provider)
        self.options = Options(models=models, profile=settings.profile)
        self.workers = Workers(settings.workers, plugins, partial(jobs.load_models, models))
        classifier, detector = settings.classifier, settings.detector
        self.classifier_pool = classifier_pool(classifier, settings) if classifier else None
        self.detector_pool = detector_pool(detector, settings) if detector else None
        self.meter = meter or Meter()
        self.metrics = Metrics(self.meter, self.limits)
        self.stopping = asyncio.Event()
        self.active: set[Interruptible] = set()
        self._parsers = [ThreadPoolExecutor(2, "foveate-parsing") for _ in ("small", "large")]

    async def parse[T](self, work: Callable[[], T], length: int) -> T:
        """Read the headers in a body of `length` bytes. It waits for no work, nor a larger body."""
        pool = self._parsers[length > LARGE_BODY]
        return await asyncio.get_running_loop().run_in_executor(pool, work)

    def give_up(self) -> None:
        """End what is still in flight, and tell its clients to try another server."""
        for each in self.active:
            each.interrupt(ShutdownError())
        self.workers.kill()

    def close(self) -> None:
        self.workers.close()
        for pool in self._parsers:
            pool.shutdown(wait=False, cancel_futures=True)
        for models in filter(None, (self.classifier_pool, self.detector_pool)):
            models.close()

    def accepts_key(self, key: str | None) -> bool:
        expected = self.settings.api_key
        return expected is None or secrets.compare_digest((key or "").encode(), expected.encode())


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service
