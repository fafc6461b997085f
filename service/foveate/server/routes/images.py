"""The routes that take an image and answer once."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from foveate.camera.superpixels import Fovea
from foveate.options import MIN_BUDGET, Part
from foveate.protocol.documents import (
    ClassificationDocument,
    FindingDocument,
    GlimpseDocument,
    ResultDocument,
)
from foveate.protocol.requests import (
    MAX_RADIUS,
    LoopRequest,
    OptionRequest,
    SceneSize,
    with_options,
)
from foveate.server.routes import formats
from foveate.server.routes.forms import form_body
from foveate.server.routes.uploads import Upload
from foveate.server.workers import jobs
from foveate.server.workers.bodies import GLIMPSE_TYPES, JSON, RESULT_TYPES
from foveate.server.workers.costs import time_cost
from foveate.server.workers.jobs import ResidentInquiry
from foveate.stopping import RIVALS
from foveate.targeting.templates.finder import BUDGET
from foveate.tasks.classifying import TOP, top_labels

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
    classifier = await service.classifier_pool.model()
    frame = replace(classifier, predict=np.asarray, classes=()).frame  # the model stays here
    cost = time_cost(SceneSize(0, classifier.size**2), options)
    with service.workers.resident(ResidentInquiry(frame, options)) as inquiry:
        begin = inquiry.job(ResidentInquiry.begin)
        picture, totals = await upload.run(begin, options, on=inquiry.process)
        while picture is not None:  # no worker waits for the classifier
            label = partial(top_labels, classifier, picture, max(query.top, RIVALS))
            labels = await service.classifier_pool.run(label)
            if not options.early_stop:
                break
            step = inquiry.job(ResidentInquiry.hear, labels)
            picture, totals = await service.workers.run(step, cost, inquiry.process)
    body = ClassificationDocument(
        classifier=classifier.name,
        labels=labels[: query.top],
        glimpses=totals.glimpses,
        pixels_read=totals.pixels_read,
        share=totals.share,
    ).model_dump_json()
    return await upload.reply(jobs.Answer(body, JSON, totals))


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
