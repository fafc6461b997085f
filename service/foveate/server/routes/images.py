"""The routes that take one image and answer once."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from foveate import episode
from foveate.arrays import Picture
from foveate.camera.superpixels import Fovea
from foveate.ledger import Totals
from foveate.observer.observer import Observer
from foveate.options import MIN_BUDGET, Part
from foveate.protocol.documents import ClassificationDocument
from foveate.protocol.requests import MAX_RADIUS, LoopRequest, SceneSize, StrictModel, option_fields
from foveate.server.limits.workers import time_cost
from foveate.server.routes import replies
from foveate.server.routes.forms import form_body
from foveate.server.routes.replies import usage_headers
from foveate.server.routes.uploads import IMAGE_BODY, with_scene, with_scenes
from foveate.server.service import TheService
from foveate.stopping import Inquiry
from foveate.targeting.templates.finder import BUDGET, find
from foveate.tasks.classifying import TOP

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


class ClassifyQuery(option_fields(Part.ALL, without=["size"])):  # type: ignore[misc]
    top: int = Field(TOP, ge=1, le=1000, description="How many labels to give.")


@router.post(
    "/classify",
    openapi_extra=IMAGE_BODY,
    responses={
        501: {"description": "The server was started without a classifier."},
        502: {"description": "The classifier is down, or its answer is malformed."},
        504: {"description": "The classifier did not answer in time."},
    },
)
async def classify(
    request: Request,
    response: Response,
    service: TheService,
    query: Annotated[ClassifyQuery, Query()],
) -> ClassificationDocument:
    """Frame the image for the server's classifier, read a share of that, and label the result."""
    if service.downstream is None:
        raise HTTPException(501, "this server has no classifier; start it with --classifier")
    classifier = await service.downstream.classifier()
    options = query.amend(service.options)

    def begin(scene: Picture) -> tuple[Inquiry, Picture | None]:
        inquiry = Inquiry.begin(classifier.frame(scene), options)
        return inquiry, inquiry.next_picture()

    inquiry, picture = await with_scene(request, service, options, begin)
    effort = time_cost(SceneSize(0, classifier.size**2), query.preset)
    while picture is not None:  # no worker waits for the classifier
        labels = await service.downstream.labels(picture, query.top)
        inquiry.hear(labels[0].index, labels[0].confidence)
        picture = await service.workers.run(inquiry.next_picture, effort)
    result = inquiry.result
    totals = Totals.of(result.glimpses)
    await service.workers.run(lambda: service.meter.add(totals))
    response.headers.update(usage_headers(totals))
    return ClassificationDocument(
        classifier=classifier.name,
        labels=labels,
        glimpses=len(result.glimpses),
        pixels_read=result.pixels_read,
        share=result.share,
    )


PARTS = ("image", "template")


class AcquireQuery(StrictModel):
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
