"""The route that finds a template in an image."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from foveate.arrays import Picture
from foveate.ledger import Totals
from foveate.options import MIN_BUDGET
from foveate.protocol.requests import Strict
from foveate.server.forms import form_body
from foveate.server.replies import usage_headers
from foveate.server.service import TheService
from foveate.server.uploads import with_scenes
from foveate.targeting.templates.finder import BUDGET, find

router = APIRouter(prefix="/v1")

PARTS = ("image", "template")


class AcquireQuery(Strict):
    budget: float = Field(BUDGET, ge=MIN_BUDGET, le=1, description="The most of the image to read.")


class FindingDocument(BaseModel):
    found: bool
    x: float | None = Field(description="The template's centre from the left, if it was found.")
    y: float | None = Field(description="The template's centre from the top, if it was found.")
    box: tuple[int, int, int, int] | None = Field(description="Left, top, width and height.")
    confidence: float = Field(description="0 to 1, in the best place that was seen.")
    path: list[tuple[float, float]] = Field(description="The x and y of each fovea, in order.")
    pixels_read: int
    share: float = Field(description="The pixels read ÷ the image's pixels.")


@router.post("/acquire", openapi_extra=form_body(PARTS))
async def acquire(
    request: Request,
    response: Response,
    service: TheService,
    query: Annotated[AcquireQuery, Query()],
) -> FindingDocument:
    """Find where the template lies in the image, or that it does not, reading few of its pixels."""

    def work(scenes: list[Picture]) -> FindingDocument:
        image, template = scenes
        finding = find(image, template, query.budget)
        service.meter.add(totals := Totals.of(finding.glimpses))
        response.headers.update(usage_headers(totals))
        return FindingDocument(**finding.record())

    return await with_scenes(request, service, PARTS, service.options, work)
