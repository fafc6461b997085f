"""Results and glimpses as HTTP replies, in the form that `Accept` asks for."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import mimeparse
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, Field

from foveate.camera.glimpse import Glimpse
from foveate.episode import Result
from foveate.errors import TooLargeError
from foveate.images.writer import encode
from foveate.ledger import Totals

JSON, NPY, BINARY = "application/json", "application/x-npy", "application/octet-stream"
_ENCODINGS = {"image/png": "png", "image/jpeg": "jpeg", "image/webp": "webp", NPY: "npy"}

# The first of each is the default.
RESULT_TYPES = (*_ENCODINGS, JSON)
GLIMPSE_TYPES = (JSON, NPY, BINARY)

MAX_JSON_SAMPLES = 1_000_000
"""As Python's lists, samples take thirty times their bytes."""


class ResultDocument(BaseModel):
    height: int
    width: int
    pixels_read: int
    image: str = Field(description="The reconstruction: a PNG in base64.")
    glimpses: list[str] = Field(description="Each glimpse's bytes in base64.")


class GlimpseDocument(BaseModel):
    height: int
    width: int
    pixels_read: int
    sensor: str
    readout: str = Field(description="The readout's bytes in base64: where each sample lies.")
    samples: list[list[int]] = Field(description="N×3 RGB, 0 to 255.")


def documented(types: Iterable[str], document: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a reply that comes in these types."""
    return {200: {"model": document, "content": {kind: {} for kind in types}}}


def negotiate(request: Request, types: tuple[str, ...]) -> str:
    accept = request.headers.get("accept") or "*/*"
    try:
        best: str = mimeparse.best_match(types[::-1], accept)  # its ties go to the last
    except mimeparse.MimeTypeParseException:
        best = ""
    if not best:
        raise HTTPException(
            406, f"cannot reply with {accept!r}; expected one of {', '.join(types)}"
        )
    return best


def result_reply(result: Result, kind: str) -> Response:
    if kind == JSON:
        body = ResultDocument(
            height=result.image.shape[0],
            width=result.image.shape[1],
            pixels_read=result.pixels_read,
            image=b64encode(encode(result.image)).decode(),
            glimpses=[b64encode(glimpse.to_bytes()).decode() for glimpse in result.glimpses],
        )
        return _reply(body.model_dump_json(), kind, result.glimpses)
    return _reply(encode(result.image, _ENCODINGS[kind]), kind, result.glimpses)


def glimpse_reply(glimpse: Glimpse, kind: str) -> Response:
    if kind == JSON:
        if len(glimpse.samples) > MAX_JSON_SAMPLES:
            raise TooLargeError(
                f"{len(glimpse.samples):,} samples are past the limit of {MAX_JSON_SAMPLES:,} "
                f"for JSON; send 'Accept: {NPY}'"
            )
        body = GlimpseDocument(
            height=glimpse.readout.height,
            width=glimpse.readout.width,
            pixels_read=glimpse.readout.cost,
            sensor=glimpse.readout.sensor,
            readout=b64encode(glimpse.readout.to_bytes()).decode(),
            samples=glimpse.samples.tolist(),
        )
        return _reply(body.model_dump_json(), kind, (glimpse,))
    return _reply(
        encode(glimpse.samples, "npy") if kind == NPY else glimpse.to_bytes(), kind, (glimpse,)
    )


def usage_headers(totals: Totals) -> dict[str, str]:
    return {
        "Foveate-Pixels-Read": str(totals.pixels_read),
        "Foveate-Glimpses": str(totals.glimpses),
    }


def _reply(body: bytes | str, kind: str, glimpses: tuple[Glimpse, ...]) -> Response:
    headers = {**usage_headers(Totals.of(glimpses)), "Vary": "Accept"}
    return Response(body, media_type=kind, headers=headers)
