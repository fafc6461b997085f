"""The ASGI application, and running it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import Depends, FastAPI

import foveate
from foveate.server import problems, stills
from foveate.server.service import Service, require_key
from foveate.server.settings import Settings


def create_app(settings: Settings | None = None) -> FastAPI:
    """The service. Without `settings`, they come from FOVEATE_* variables."""
    service = Service(settings or Settings())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.workers.close()

    app = FastAPI(
        title="foveate",
        summary=foveate.__doc__,
        version=foveate.__version__,
        lifespan=lifespan,
        redoc_url=None,
    )
    app.state.service = service
    problems.install(app)
    for router in (stills.router,):
        app.include_router(
            router, dependencies=[Depends(require_key)], responses=problems.RESPONSES
        )

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers while the server is up and its models are loaded."""
        return {"status": "ok", "version": foveate.__version__}

    return app


def serve(settings: Settings) -> None:
    uvicorn.run(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        access_log=False,
        timeout_graceful_shutdown=settings.shutdown_timeout,
    )
