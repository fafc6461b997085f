"""What all of one server's routes share."""

import asyncio
import secrets
from dataclasses import replace

from starlette.requests import HTTPConnection

from foveate.observer.networks.models import as_models
from foveate.options import Options
from foveate.plugins import load_installed_plugins, load_plugin
from foveate.server.classifier_pool import ClassifierPool
from foveate.server.limits.capacity import Limits
from foveate.server.limits.workers import Workers
from foveate.server.metrics import Meter, Metrics
from foveate.server.settings import Settings, listed


class Service:
    """All that can fail is loaded here, before the server listens."""

    def __init__(self, settings: Settings, meter: Meter | None = None) -> None:
        load_installed_plugins()
        for module in listed(settings.plugins):
            load_plugin(module)
        self.settings, self.limits = settings, Limits(settings)
        self.workers = Workers(settings.workers)
        models = as_models(settings.models, settings.provider).checked()
        models = replace(models, around_run=self.workers.turns.released)
        self.options = Options(models=models, profile=settings.profile)
        source = settings.classifier
        self.classifier_pool = ClassifierPool(source, settings) if source else None
        self.meter = meter or Meter()
        self.metrics = Metrics(self.meter, self.limits)
        self.stopping = asyncio.Event()

    def close(self) -> None:
        self.workers.close()
        if self.classifier_pool:
            self.classifier_pool.close()

    def accepts_key(self, key: str | None) -> bool:
        expected = self.settings.api_key
        return expected is None or secrets.compare_digest((key or "").encode(), expected.encode())


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service
