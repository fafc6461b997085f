"""What all of one server's routes share."""

import asyncio
import secrets
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import HTTPConnection

from foveate.observer.networks.models import as_models
from foveate.options import Options
from foveate.server.classifier_pool import ClassifierPool
from foveate.server.limits.capacity import Capacity
from foveate.server.limits.workers import Workers
from foveate.server.metrics import Meter, Metrics
from foveate.server.settings import Settings


class Service:
    def __init__(self, settings: Settings, meter: Meter | None = None) -> None:
        self.settings = settings
        self.workers = Workers(settings.workers)
        models = as_models(settings.models, settings.provider).checked()
        self.options = Options(models=replace(models, around_run=self.workers.turns.released))
        self.jobs = Capacity("requests at work", settings.max_jobs)
        self.bytes = Capacity("bytes in flight", settings.max_bytes_in_flight)
        self.pixels = Capacity("pixels in flight", settings.max_pixels_in_flight)
        self.streams = Capacity("open streams", settings.max_streams)
        self.stream_pixels = Capacity("pixels in open streams", settings.max_stream_pixels)
        self.downstream = (
            ClassifierPool(settings.classifier, settings) if settings.classifier else None
        )
        self.meter = meter or Meter()
        self.metrics = Metrics(
            self.meter,
            {
                "jobs": self.jobs,
                "bytes_in_flight": self.bytes,
                "pixels_in_flight": self.pixels,
                "open_streams": self.streams,
                "stream_pixels": self.stream_pixels,
            },
        )
        self.stopping = asyncio.Event()

    def close(self) -> None:
        self.workers.close()
        if self.downstream:
            self.downstream.close()

    def admits(self, key: str | None) -> bool:
        expected = self.settings.api_key
        return expected is None or secrets.compare_digest((key or "").encode(), expected.encode())


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


async def require_key(
    service: TheService,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    if not service.admits(bearer.credentials if bearer else None):
        raise HTTPException(
            401,
            "this server needs its API key, as 'Authorization: Bearer KEY'",
            {"WWW-Authenticate": "Bearer"},
        )
