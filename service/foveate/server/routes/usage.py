"""The routes that show the ledger."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import choose_encoder
from pydantic import Field

from foveate.ledger import Link
from foveate.options import OPTIONS, Part
from foveate.protocol.documents import Bandwidth
from foveate.protocol.requests import OptionRequest, with_options
from foveate.server.metrics import WINDOWS
from foveate.server.service import service_of

router = APIRouter()


@with_options(Part.LOOP, without=OPTIONS.keys() - {"profile"})
class LinkQuery(OptionRequest):
    rate: float = Field(Link.rate, description="Pixels a second, for sensor time.")
    exposure: float = Field(Link.exposure, description="Seconds for each glimpse, for sensor time.")


@router.get("/v1/bandwidth")
async def bandwidth(request: Request, link: Annotated[LinkQuery, Query()]) -> Bandwidth:
    """All that this server has read, its recent rates, and the time that a sensor would take."""
    service = service_of(request)
    return Bandwidth(
        total=await service.meter.usage(
            Link(link.rate, link.exposure, link.amend(service.options).camera)
        ),
        recent=[await service.meter.rates(seconds) for seconds in WINDOWS],
        open_streams=service.limits.open_streams.held,
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """The ledger's counters and latency histograms, for Prometheus."""
    encode, kind = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(await service_of(request).metrics.scrape()), media_type=kind)
