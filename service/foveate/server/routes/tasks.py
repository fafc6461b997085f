"""The routes that run the operator's classifier and detector. No worker waits for either."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from foveate.arrays import Picture
from foveate.options import Options, Part
from foveate.protocol.documents import ClassificationDocument, DetectionDocument
from foveate.protocol.requests import OptionRequest, SceneSize, with_options
from foveate.server.model_pools import ModelPool
from foveate.server.routes.forms import form_body
from foveate.server.routes.uploads import Upload
from foveate.server.workers.bodies import JSON
from foveate.server.workers.costs import time_cost
from foveate.server.workers.jobs import Answer, ResidentInquiry
from foveate.stopping import RIVALS
from foveate.tasks.classifiers import Classifier
from foveate.tasks.classifying import TOP, top_labels
from foveate.tasks.detecting import WINDOWS, Reading
from foveate.tasks.detectors import THRESHOLD

router = APIRouter(prefix="/v1")


def _documented(role: str, document: type) -> dict[str, Any]:
    responses = {
        501: {"description": f"The server was started without a {role}."},
        502: {"description": f"The {role} is down, or its answer is malformed."},
        504: {"description": f"The {role} did not answer in time."},
    }
    return {
        "openapi_extra": form_body(["image"]),
        "response_model": document,
        "responses": responses,
    }


def _required[M](pool: ModelPool[M] | None, role: str) -> ModelPool[M]:
    if pool is None:
        raise HTTPException(501, f"this server has no {role}; start it with --{role}")
    return pool


@with_options(Part.ALL, without=["size"])
class ClassifyQuery(OptionRequest):
    top: int = Field(TOP, ge=1, le=1000, description="How many labels to give.")


@router.post("/classify", **_documented("classifier", ClassificationDocument))
async def classify(request: Request, query: Annotated[ClassifyQuery, Query()]) -> Response:
    """Frame the image for the server's classifier, read a share of that, and label the result."""
    service = (upload := Upload(request)).service
    options = query.amend(service.options)
    classifier = await (pool := _required(service.classifier_pool, "classifier")).model()
    scene = await _framed(upload, pool, options)
    cost = time_cost(SceneSize(0, classifier.size**2), options)
    with service.workers.resident(ResidentInquiry(options)) as inquiry:
        step = inquiry.job(ResidentInquiry.begin, scene)
        picture, totals = await service.workers.run(step, cost, inquiry.process)
        while picture is not None:
            labels = await pool.run(
                partial(top_labels, classifier, picture, max(query.top, RIVALS))
            )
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
    return await upload.reply(Answer(body, JSON, totals))


async def _framed(upload: Upload, pool: ModelPool[Classifier], options: Options) -> Picture:
    """A model's own framing runs beside the model, or every worker would have to import torch."""
    classifier = await pool.model()
    if not classifier.framing:
        return await upload.run(replace(classifier, predict=np.asarray, classes=()).frame, options)
    scene: Picture = await upload.run(np.asarray, options)
    with upload.service.limits.pixels_in_flight.hold(scene[..., 0].size):
        return await pool.run(partial(classifier.frame, scene))


@with_options(Part.LOOP, without=["size"], defaults=WINDOWS)
class DetectQuery(OptionRequest):
    threshold: float = Field(THRESHOLD, ge=0, le=1, description="The lowest score that is kept.")


@router.post("/detect", **_documented("detector", DetectionDocument))
async def detect(request: Request, query: Annotated[DetectQuery, Query()]) -> Response:
    """Read an overview and a few windows, and find or read targets with the server's detector."""
    service = (upload := Upload(request)).service
    options = query.amend(replace(service.options, preset=WINDOWS.preset))
    detector = await (pool := _required(service.detector_pool, "detector")).model()
    reading = await upload.run(partial(Reading.of, options=options), options)
    pixels = sum(view.picture[..., 0].size for view in reading.views)
    with service.limits.pixels_in_flight.hold(pixels):
        found = await pool.run(partial(reading.detect, detector, query.threshold))
    body = DetectionDocument(detector=detector.name, **found.record()).model_dump_json()
    return await upload.reply(Answer(body, JSON, found.totals))
