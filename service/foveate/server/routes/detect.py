"""The route that runs the operator's detector."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from foveate.options import Part
from foveate.protocol.documents import DetectionDocument
from foveate.protocol.requests import OptionRequest, with_options
from foveate.server.routes.forms import form_body
from foveate.server.routes.uploads import Upload
from foveate.server.workers.bodies import JSON
from foveate.server.workers.jobs import Answer
from foveate.tasks.detecting import WINDOWS, Reading
from foveate.tasks.detectors import THRESHOLD

router = APIRouter(prefix="/v1")


@with_options(Part.LOOP, without=["size"], defaults=WINDOWS)
class DetectQuery(OptionRequest):
    threshold: float = Field(THRESHOLD, ge=0, le=1, description="The lowest score that is kept.")


@router.post(
    "/detect",
    openapi_extra=form_body(["image"]),
    response_model=DetectionDocument,
    responses={
        501: {"description": "The server was started without a detector."},
        502: {"description": "The detector is down, or its answer is malformed."},
        504: {"description": "The detector did not answer in time."},
    },
)
async def detect(request: Request, query: Annotated[DetectQuery, Query()]) -> Response:
    """Read an overview and a few windows, and find or read targets with the server's detector."""
    service = (upload := Upload(request)).service
    options = query.amend(replace(service.options, preset=WINDOWS.preset))
    if service.detector_pool is None:
        raise HTTPException(501, "this server has no detector; start it with --detector")
    detector = await service.detector_pool.model()
    reading = await upload.run(partial(Reading.of, options=options), options)
    pixels = sum(view.picture[..., 0].size for view in reading.views)
    with service.limits.pixels_in_flight.hold(pixels):  # no worker waits for the detector
        found = await service.detector_pool.run(partial(reading.detect, detector, query.threshold))
    body = DetectionDocument(detector=detector.name, **found.record()).model_dump_json()
    return await upload.reply(Answer(body, JSON, found.totals))
