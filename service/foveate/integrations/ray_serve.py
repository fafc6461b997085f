"""The service on Ray Serve: replicas of the same app, and one ledger that they all count in."""

import signal
import socket
import sys
from contextlib import closing
from ipaddress import ip_address
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from foveate.errors import needs
from foveate.integrations.ray_cluster import connect
from foveate.ledger import Link, Totals
from foveate.protocol.documents import Rates, Usage
from foveate.server.app import create_app
from foveate.server.metrics import Meter
from foveate.server.problems import RETRY_AFTER, problem
from foveate.server.service import Service
from foveate.server.settings import Settings

with needs("ray", "Serving on Ray"):
    from ray import serve
    from ray.serve.config import BackpressureConfig
    from ray.serve.handle import DeploymentHandle

NAME = "foveate"


class RemoteMeter(Meter):
    """Forwards to the shared ledger, and waits, so that a read is counted before its reply."""

    def __init__(self, ledger: DeploymentHandle[Any]) -> None:
        self._ledger: Any = ledger

    async def add(self, added: Totals) -> None:
        await self._ledger.add.remote(added)

    async def usage(self, link: Link) -> Usage:
        usage: Usage = await self._ledger.usage.remote(link)
        return usage

    async def rates(self, seconds: int) -> Rates:
        rates: Rates = await self._ledger.rates.remote(seconds)
        return rates


class HostGuard:
    """Middleware that serves only what came in on the address of the setting `host`.

    Serve's proxy listens where its own config says, which in a file is by default everywhere.
    """

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app, self._host = app, host
        self._addresses = {ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._listens_on(scope["server"][0]):
            await self._app(scope, receive, send)
        else:
            detail = f"this server answers only on {self._host}; the setting `host` changes that"
            await problem(scope["path"], 403, detail)(scope, receive, send)

    def _listens_on(self, local: str) -> bool:
        address = ip_address(local.removeprefix("::ffff:"))
        return any(ours.is_unspecified or ours == address for ours in self._addresses)


class Replica:
    def __init__(self, settings: Settings, ledger: DeploymentHandle[Any]) -> None:
        self._app = create_app(Service(settings, RemoteMeter(ledger)))
        self._app.add_middleware(HostGuard, settings.host)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


def application(args: dict[str, Any]) -> serve.Application:
    """The builder that a Serve config file names. `args` are the service's settings."""
    return _application(Settings(**args))


def run(settings: Settings, address: str) -> None:
    """Serve on the cluster until this process is told to end."""
    with closing(Service(settings)) as trial:  # a bad setting shows here, not in a replica's log
        trial.workers.check()
    connect(address)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    quiet: Any = {"enable_access_log": False, "log_level": "WARNING"}
    serve.start(http_options={"host": settings.host, "port": settings.port}, logging_config=quiet)
    try:
        serve.run(_application(settings), blocking=True, name=NAME, logging_config=quiet)
    finally:
        serve.delete(NAME)


def _application(settings: Settings) -> serve.Application:
    # High enough that the replica's own limits decide what is refused, and Ray queues nothing.
    max_requests = 2 * (settings.max_jobs + settings.max_streams)
    ledger = serve.deployment(
        name="Ledger", ray_actor_options={"num_cpus": 0}, max_ongoing_requests=max_requests
    )
    replicas = serve.deployment(
        name="Replica",
        num_replicas=settings.replicas,
        ray_actor_options={"num_cpus": 1},
        max_ongoing_requests=max_requests,
        max_queued_requests=max_requests,
        backpressure_config=BackpressureConfig(retry_after_s=RETRY_AFTER),
        graceful_shutdown_timeout_s=settings.shutdown_timeout,
    )
    on_one_core = settings.model_copy(update={"workers": 1})
    return replicas(serve.ingress()(Replica)).bind(on_one_core, ledger(Meter).bind())
