"""The playground: a page of plain files, and the two routes that only it needs.

For all that it shows, the page calls the service as any other client does.
"""

from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from foveate.observer.presets import PRESETS, preset_names
from foveate.options import MIN_BUDGET, Options
from foveate.profiles import NAMES, Profile
from foveate.server.routes.uploads import Upload
from foveate.server.service import service_of
from foveate.server.workers import jobs

FILES = Path(__file__).parent / "files"
MAX_SIDE = 1600
"""The longer side of a scene. Larger images are shrunk, or each control would take too long."""

_OWN_PROFILE = "own"
_POLICY = "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"

router = APIRouter(prefix="/playground", include_in_schema=False)


@router.get("/offer")
async def offer(request: Request) -> dict[str, Any]:
    """What this server can run. The first profile is the server's default."""
    service = service_of(request)
    default = service.options.camera
    profiles = {default.name if default in map(Profile.load, NAMES) else _OWN_PROFILE: default}
    profiles |= {name: Profile.load(name) for name in NAMES}
    return {
        "profiles": list(profiles),
        "presets": [
            {
                "name": name,
                "budget": PRESETS[name].budget,
                "profiles": [each for each in profiles if PRESETS[name].runs_on(profiles[each])],
            }
            for name in preset_names()
        ],
        "min_budget": MIN_BUDGET,
        "classifier": service.settings.classifier is not None,
        "detector": service.settings.detector is not None,
    }


@router.post("/scene")
async def scene(request: Request) -> Response:
    """Any image that the service reads, as a PNG that a browser shows. No camera reads it here."""
    upload = Upload(request)
    return await upload.reply(await upload.run(partial(jobs.shrink, MAX_SIDE), Options()))


class _RevalidatedFiles(StaticFiles):
    """A browser asks whether each file has changed, so it never mixes two releases' modules."""

    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    """Serve the page and its files, which need no key. `router` must be included first."""

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
        return FileResponse(FILES / "index.html", headers=headers)

    # In a checkout, the JavaScript client's files are links to those in clients/js.
    app.mount("/playground", _RevalidatedFiles(directory=FILES, follow_symlink=True))
