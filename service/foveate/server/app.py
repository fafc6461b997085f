"""The ASGI application, and running it."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline

import foveate
from foveate.server import origin_guard, playground, problems
from foveate.server.limits.admission import Admission
from foveate.server.metrics import Timing
from foveate.server.routes import images, open_inference, stream, tasks, usage
from foveate.server.service import Service
from foveate.server.uvicorn_sockets import SERVICE, HttpSocket, StreamSocket

FAREWELL = 1
"""The seconds after `shutdown_timeout` for telling clients that their work was given up."""

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(service: Service) -> FastAPI:
    """The routes and middleware round a service, once its first worker is ready."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        yield {SERVICE: service}
        service.close()

    async def require_key(bearer: _Bearer) -> None:
        if not service.accepts_key(bearer.credentials if bearer else None):
            detail = "this server needs its API key, as 'Authorization: Bearer KEY'"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    app = FastAPIOffline(
        title="foveate",
        summary=foveate.__doc__,
        version=foveate.__version__,
        lifespan=lifespan,
        redoc_url=None,
    )
    app.state.service = service
    problems.install(app)
    for router in (
        images.router,
        tasks.router,
        open_inference.router,
        usage.router,
        playground.router,
    ):
        app.include_router(
            router, dependencies=[Depends(require_key)], responses=problems.RESPONSES
        )
    app.include_router(open_inference.public)
    app.include_router(stream.router)
    playground.install(app)
    app.add_middleware(Admission, service)
    origin_guard.install(app, service.settings)
    app.add_middleware(Timing, service.metrics)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers while the server is up and its models are loaded."""
        return {"status": "ok", "version": foveate.__version__}

    service.workers.check()
    return app


def serve(service: Service) -> None:
    settings = service.settings
    config = uvicorn.Config(
        create_app(service),
        host=settings.host,
        port=settings.port,
        workers=1,  # or it would read WEB_CONCURRENCY, which is for our own workers
        access_log=False,
        http=HttpSocket,
        ws=StreamSocket,
        ws_max_size=settings.max_body,
        ws_per_message_deflate=False,  # it would cost more than the whole loop
        ws_ping_timeout=None,  # pings keep proxies from closing; only `idle_timeout` ends a stream
        timeout_graceful_shutdown=settings.shutdown_timeout + FAREWELL,
    )
    gc.freeze()  # or each full collection would stall the loop to walk through all the imports
    _Server(config, service).run()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        service = self._service
        service.stopping.set()
        asyncio.get_running_loop().call_later(service.settings.shutdown_timeout, service.give_up)
        await super().shutdown(sockets)
