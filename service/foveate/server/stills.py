"""The routes that take one image and answer once."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from foveate import episode
from foveate.arrays import Picture
from foveate.camera.superpixels import Fovea
from foveate.observer.observer import Observer
from foveate.protocol.requests import MAX_RADIUS, LoopRequest
from foveate.server import replies
from foveate.server.service import TheService
from foveate.server.uploads import IMAGE_BODY, with_scene

router = APIRouter(prefix="/v1")


class GlimpseQuery(LoopRequest):
    x: float | None = Field(
        None, description="The fovea's centre from the left; by default the middle."
    )
    y: float | None = Field(
        None, description="The fovea's centre from the top; by default the middle."
    )
    radius: float = Field(
        Fovea.radius, gt=0, le=MAX_RADIUS, description="The fovea's radius, in pixels."
    )

    def fovea(self, height: int, width: int) -> Fovea:
        x, y = width / 2 if self.x is None else self.x, height / 2 if self.y is None else self.y
        return Fovea(x, y, self.radius)


@router.post(
    "/reconstruct",
    openapi_extra=IMAGE_BODY,
    responses=replies.documented(replies.RESULT_TYPES, replies.ResultDocument),
)
async def reconstruct(
    request: Request, service: TheService, query: Annotated[LoopRequest, Query()]
) -> Response:
    """Read a share of the image's pixels, and return the picture rebuilt from them."""
    kind = replies.negotiate(request, replies.RESULT_TYPES)
    options = query.amend(service.options)

    def work(scene: Picture) -> Response:
        result = episode.reconstruct(scene, options=options)
        reply = replies.result_reply(result, kind)
        service.meter.count(result.glimpses)
        return reply

    return await with_scene(request, service, options, work)


@router.post(
    "/glimpse",
    openapi_extra=IMAGE_BODY,
    responses=replies.documented(replies.GLIMPSE_TYPES, replies.GlimpseDocument),
)
async def glimpse(
    request: Request, service: TheService, query: Annotated[GlimpseQuery, Query()]
) -> Response:
    """Look once at the image, with the fovea where the query says, and return only the samples."""
    kind = replies.negotiate(request, replies.GLIMPSE_TYPES)
    options = query.amend(service.options)

    def work(scene: Picture) -> Response:
        camera, observer = episode.pair(scene, Observer, options)
        readout = observer.readout_at(query.fovea(camera.height, camera.width))
        glimpse = camera.read(readout)
        service.meter.count([glimpse])
        return replies.glimpse_reply(glimpse, kind)

    return await with_scene(request, service, options, work)
