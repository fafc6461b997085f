"""The playground: a page of plain files, which calls the service as any other client does."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

FILES = Path(__file__).parent / "files"
_POLICY = "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(FILES / "index.html", headers={"Content-Security-Policy": _POLICY})

    # In a checkout, the JavaScript client's files are links to those in clients/js.
    app.mount("/playground", StaticFiles(directory=FILES, follow_symlink=True))
