"""The route that runs the loop and then the operator's classifier."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from foveate.arrays import Picture
from foveate.ledger import Totals
from foveate.options import Part
from foveate.protocol.documents import Verdict
from foveate.protocol.requests import SceneSize, option_fields
from foveate.server.costs import effort_of
from foveate.server.replies import usage_headers
from foveate.server.service import TheService
from foveate.server.uploads import IMAGE_BODY, with_scene
from foveate.stopping import Inquiry
from foveate.tasks.classifying import TOP

router = APIRouter(prefix="/v1")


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
) -> Verdict:
    """Frame the image for the server's classifier, read a share of that, and label the result."""
    if service.downstream is None:
        raise HTTPException(501, "this server has no classifier; start it with --classifier")
    classifier = await service.downstream.classifier()
    options = query.amend(service.options)

    def begin(scene: Picture) -> tuple[Inquiry, Picture | None]:
        inquiry = Inquiry.begin(classifier.frame(scene), options)
        return inquiry, inquiry.next_picture()

    inquiry, picture = await with_scene(request, service, options, begin)
    effort = effort_of(SceneSize(0, classifier.size**2), query.preset)
    while picture is not None:  # no worker waits for the classifier
        labels = await service.downstream.labels(picture, query.top)
        inquiry.hear(labels[0].index, labels[0].confidence)
        picture = await service.workers.run(inquiry.next_picture, effort)
    result = inquiry.result
    totals = Totals.of(result.glimpses)
    await service.workers.run(lambda: service.meter.add(totals))
    response.headers.update(usage_headers(totals))
    return Verdict(
        classifier=classifier.name,
        labels=labels,
        glimpses=len(result.glimpses),
        pixels_read=result.pixels_read,
        share=result.share,
    )
