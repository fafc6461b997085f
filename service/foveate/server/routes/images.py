"""The routes that take an image and answer once."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from foveate import episode
from foveate.arrays import Picture
from foveate.camera.superpixels import Fovea
from foveate.ledger import Totals
from foveate.observer.observer import Observer
from foveate.options import MIN_BUDGET, Part
from foveate.protocol.documents import ClassificationDocument, GlimpseDocument, ResultDocument
from foveate.protocol.requests import (
    MAX_RADIUS,
    LoopRequest,
    OptionRequest,
    SceneSize,
    with_options,
)
from foveate.server.limits.workers import time_cost
from foveate.server.routes import formats
from foveate.server.routes.forms import form_body
from foveate.server.routes.uploads import Upload
from foveate.stopping import Inquiry
from foveate.targeting.templates.finder import BUDGET, find
from foveate.tasks.classifying import TOP

router = APIRouter(prefix="/v1")

IMAGE_BODY = form_body(["image"])
ACQUIRE_PARTS = ("image", "template")


@router.post(
    "/reconstruct",
    openapi_extra=IMAGE_BODY,
    responses=formats.documented(formats.RESULT_TYPES, ResultDocument),
)
async def reconstruct(request: Request, query: Annotated[LoopRequest, Query()]) -> Response:
    """Read a share of the image's pixels, and return the picture rebuilt from them."""
    upload, kind = Upload(request), formats.negotiate(request, formats.RESULT_TYPES)
    options = query.amend(upload.service.options)

    def work(scene: Picture) -> Response:
        result = episode.reconstruct(scene, options=options)
        return upload.reply(formats.result_body(result, kind), kind, result.totals)

    return await upload.run(work, options)


class GlimpseQuery(LoopRequest):
    x: float | None = Field(None, description="The fovea's x. By default, the middle.")
    y: float | None = Field(None, description="The fovea's y. By default, the middle.")
    radius: float = Field(Fovea.radius, gt=0, le=MAX_RADIUS, description="In pixels.")

    def fovea(self, height: int, width: int) -> Fovea:
        x, y = width / 2 if self.x is None else self.x, height / 2 if self.y is None else self.y
        return Fovea(x, y, self.radius)


@router.post(
    "/glimpse",
    openapi_extra=IMAGE_BODY,
    responses=formats.documented(formats.GLIMPSE_TYPES, GlimpseDocument),
)
async def glimpse(request: Request, query: Annotated[GlimpseQuery, Query()]) -> Response:
    """Look once at the image, with the fovea where the query says, and return only the samples."""
    upload, kind = Upload(request), formats.negotiate(request, formats.GLIMPSE_TYPES)
    options = query.amend(upload.service.options)

    def work(scene: Picture) -> Response:
        camera, observer = episode.pair(scene, Observer, options)
        glimpse = camera.read(observer.readout_at(query.fovea(camera.height, camera.width)))
        return upload.reply(formats.glimpse_body(glimpse, kind), kind, Totals.of([glimpse]))

    return await upload.run(work, options)


@with_options(Part.ALL, without=["size"])
class ClassifyQuery(OptionRequest):
    top: int = Field(TOP, ge=1, le=1000, description="How many labels to give.")


@router.post(
    "/classify",
    openapi_extra=IMAGE_BODY,
    response_model=ClassificationDocument,
    responses={
        501: {"description": "The server was started without a classifier."},
        502: {"description": "The classifier is down, or its answer is malformed."},
        504: {"description": "The classifier did not answer in time."},
    },
)
async def classify(request: Request, query: Annotated[ClassifyQuery, Query()]) -> Response:
    """Frame the image for the server's classifier, read a share of that, and label the result."""
    service = (upload := Upload(request)).service
    options = query.amend(service.options)
    if service.classifier_pool is None:
        raise HTTPException(501, "this server has no classifier; start it with --classifier")
    classifier = await service.classifier_pool.classifier()

    def begin(scene: Picture) -> tuple[Inquiry, Picture | None]:
        inquiry = Inquiry.begin(classifier.frame(scene), options)
        return inquiry, inquiry.next_picture()

    inquiry, picture = await upload.run(begin, options)
    cost = time_cost(SceneSize(0, classifier.size**2), options)
    while picture is not None:  # no worker waits for the classifier
        labels = await service.classifier_pool.labels(picture, query.top)
        inquiry.hear(labels[0].index, labels[0].confidence)
        picture = await service.workers.run(inquiry.next_picture, cost)
    totals = inquiry.result.totals
    body = ClassificationDocument(
        classifier=classifier.name,
        labels=labels,
        glimpses=totals.glimpses,
        pixels_read=totals.pixels_read,
        share=totals.share,
    ).model_dump_json()
    return await service.workers.run(lambda: upload.reply(body, formats.JSON, totals))


@with_options(Part.CAMERA, without=["size", "shake"])
class AcquireQuery(OptionRequest):
    budget: float = Field(BUDGET, ge=MIN_BUDGET, le=1, description="The largest share to read.")


class FindingDocument(BaseModel):
    found: bool
    x: float | None = Field(description="The template's centre from the left, if it was found.")
    y: float | None = Field(description="The template's centre from the top, if it was found.")
    box: tuple[int, int, int, int] | None = Field(description="Left, top, width and height.")
    confidence: float = Field(description="0 to 1, for the best place that was seen.")
    path: list[tuple[float, float]] = Field(description="The x and y of each fovea, in order.")
    pixels_read: int
    share: float = Field(description="The pixels read ÷ the image's pixels.")


@router.post("/acquire", openapi_extra=form_body(ACQUIRE_PARTS), response_model=FindingDocument)
async def acquire(request: Request, query: Annotated[AcquireQuery, Query()]) -> Response:
    """Find where the template lies in the image, or that it does not, reading few of its pixels."""
    upload = Upload(request)
    options = query.amend(upload.service.options)

    def work(image: Picture, template: Picture) -> Response:
        finding = find(image, template, query.budget, options=options)
        body = FindingDocument(**finding.record()).model_dump_json()
        return upload.reply(body, formats.JSON, Totals.of(finding.glimpses))

    return await upload.run(work, options, ACQUIRE_PARTS)
