"""The route that runs the loop and then the operator's classifier."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from foveate import episode
from foveate.arrays import Picture
from foveate.classification import Label
from foveate.ledger import Totals
from foveate.server.queries import ClassifyQuery
from foveate.server.replies import usage_headers
from foveate.server.service import TheService
from foveate.server.uploads import IMAGE_BODY, with_scene

router = APIRouter(prefix="/v1")


class ClassificationDocument(BaseModel):
    classifier: str
    labels: list[Label] = Field(description="The likeliest first.")
    glimpses: int
    pixels_read: int
    share: float = Field(description="The pixels read ÷ those of the classifier's input.")


@router.post(
    "/classify",
    openapi_extra=IMAGE_BODY,
    responses={
        501: {"description": "The server was started without a classifier."},
        502: {"description": "The classifier is down, or answered nonsense."},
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

    def work(scene: Picture) -> episode.Result:
        return episode.reconstruct(
            classifier.frame(scene), query.budget, query.preset, query.seed, models=service.models
        )

    result = await with_scene(request, service, None, work)
    labels = await service.downstream.labels(result.image, query.top)
    totals = Totals.of(result.glimpses)
    await service.workers.run(lambda: service.meter.add(totals))
    response.headers.update(usage_headers(totals))
    return ClassificationDocument(
        classifier=classifier.name,
        labels=list(labels),
        glimpses=len(result.glimpses),
        pixels_read=result.pixels_read,
        share=result.share,
    )
