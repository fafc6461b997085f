"""From a request's body to work on its scene, within the server's limits."""

import asyncio
import io
import math
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect

from foveate.arrays import Picture
from foveate.errors import ImageError, OptionError, TooLargeError
from foveate.images.reader import open_image
from foveate.protocol.scenes import scene_of
from foveate.server.service import Service

T = TypeVar("T")

_BINARY = {"type": "string", "format": "binary"}
IMAGE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"image": _BINARY},
                    "required": ["image"],
                }
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}
"""The OpenAPI description of what `with_scene` reads."""


async def with_scene(
    request: Request, service: Service, size: int | None, work: Callable[[Picture], T]
) -> T:
    """Run `work` off the event loop, on the uploaded image framed to `size`."""
    limit = service.settings.max_pixels

    def unwrap() -> tuple[bytes, int]:
        file = _only_part(body, request.headers.get("content-type"))
        with open_image(file, limit) as header:
            return file, max(header.height * header.width, (size or 0) ** 2)

    def decode_and_work() -> T:
        return work(scene_of(file, size, limit))

    async with admitted(request, service) as body:
        file, pixels = await service.workers.run(unwrap, len(body))
        with service.pixels.hold(pixels):
            return await service.workers.run(decode_and_work, pixels)


@asynccontextmanager
async def admitted(request: Request, service: Service) -> AsyncIterator[bytes]:
    """The request's body, counted as it arrives. It holds its bytes and a job until the exit."""
    settings = service.settings

    def check_length(length: int) -> None:
        if length > settings.max_body:
            raise TooLargeError(
                f"the request is too large: the limit is {settings.max_body:,} bytes"
            )

    check_length(int(request.headers.get("content-length", 0)))
    service.jobs.check()
    with ExitStack() as held:
        body = io.BytesIO()
        try:
            async with asyncio.timeout(settings.upload_timeout):
                async for chunk in request.stream():
                    check_length(body.tell() + len(chunk))
                    held.enter_context(service.bytes.hold(len(chunk)))
                    body.write(chunk)
        except TimeoutError:
            detail = f"the request's body did not arrive within {settings.upload_timeout:g} s"
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the client left before its request was complete") from None
        with service.jobs.hold():
            yield body.getvalue()


def _only_part(body: bytes, content_type: str | None) -> bytes:
    """The image in a multipart form. Any other body is the image itself, whatever its label."""
    kind, parameters = parse_options_header(content_type)
    if kind.lower() != b"multipart/form-data" or b"boundary" not in parameters:
        return body
    parts: list[bytes] = []

    def keep(name: bytes | None, content: bytes) -> None:
        if parts:
            raise OptionError(
                f"the form must hold the image alone, but its second part is {name!r}; "
                "options go in the query string"
            )
        parts.append(content)

    def on_field(field: Field) -> None:
        keep(field.field_name, field.value or b"")

    def on_file(file: File) -> None:
        file.file_object.seek(0)
        keep(file.field_name, file.file_object.read())

    try:
        in_memory = {"MAX_MEMORY_FILE_SIZE": math.inf}
        form = FormParser(
            "multipart/form-data",
            on_field,
            on_file,
            None,
            parameters[b"boundary"],
            config=in_memory,
        )
        form.write(body)
        form.finalize()
    except FormParserError as error:
        raise ImageError(f"the multipart form is malformed: {error}") from error
    if not parts:
        raise ImageError("the multipart form is empty or cut short: it holds no whole part")
    return parts[0]
