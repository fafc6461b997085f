"""The routes that take an image and answer once."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from foveate.camera.superpixels import Fovea
from foveate.options import MIN_BUDGET, Part
from foveate.protocol.documents import (
    FindingDocument,
    GlimpseDocument,
    ResultDocument,
)
from foveate.protocol.requests import (
    MAX_RADIUS,
    LoopRequest,
    OptionRequest,
    with_options,
)
from foveate.server.routes import formats
from foveate.server.routes.forms import form_body
from foveate.server.routes.uploads import Upload
from foveate.server.workers import jobs
from foveate.server.workers.bodies import GLIMPSE_TYPES, RESULT_TYPES
from foveate.targeting.templates.finder import BUDGET

router = APIRouter(prefix="/v1")

IMAGE_BODY = form_body(["image"])
ACQUIRE_PARTS = ("image", "template")


@router.post(
    "/reconstruct",
    openapi_extra=IMAGE_BODY,
    responses=formats.documented(RESULT_TYPES, ResultDocument),
)
async def reconstruct(request: Request, query: Annotated[LoopRequest, Query()]) -> Response:
    """Read a share of the image's pixels, and return the picture rebuilt from them."""
    upload, kind = Upload(request), formats.negotiate(request, RESULT_TYPES)
    options = query.amend(upload.service.options)
    return await upload.reply(await upload.run(partial(jobs.reconstruct, options, kind), options))


class GlimpseQuery(LoopRequest):
    x: float | None = Field(None, description="The fovea's x. By default, the middle.")
    y: float | None = Field(None, description="The fovea's y. By default, the middle.")
    radius: float = Field(Fovea.radius, gt=0, le=MAX_RADIUS, description="In pixels.")


@router.post(
    "/glimpse",
    openapi_extra=IMAGE_BODY,
    responses=formats.documented(GLIMPSE_TYPES, GlimpseDocument),
)
async def glimpse(request: Request, query: Annotated[GlimpseQuery, Query()]) -> Response:
    """Look once at the image, with the fovea where the query says, and return only the samples."""
    upload, kind = Upload(request), formats.negotiate(request, GLIMPSE_TYPES)
    options = query.amend(upload.service.options)
    work = partial(jobs.glimpse, options, kind, query.x, query.y, query.radius)
    return await upload.reply(await upload.run(work, options))


@with_options(Part.CAMERA, without=["size", "shake"])
class AcquireQuery(OptionRequest):
    budget: float = Field(BUDGET, ge=MIN_BUDGET, le=1, description="The largest share to read.")


@router.post("/acquire", openapi_extra=form_body(ACQUIRE_PARTS), response_model=FindingDocument)
async def acquire(request: Request, query: Annotated[AcquireQuery, Query()]) -> Response:
    """Find where the template lies in the image, or that it does not, reading few of its pixels."""
    upload = Upload(request)
    options = query.amend(upload.service.options)
    work = partial(jobs.acquire, options, query.budget)
    return await upload.reply(await upload.run(work, options, ACQUIRE_PARTS))
