"""From a request's body to work on its scene, within the server's limits."""

import asyncio
import io
import math
from collections.abc import AsyncIterator, Callable, Sequence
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


def form_body(names: Sequence[str]) -> dict[str, Any]:
    """The OpenAPI description of what `with_scenes` reads."""
    form = {"type": "object", "properties": dict.fromkeys(names, _BINARY), "required": list(names)}
    raw = {"application/octet-stream": {"schema": _BINARY}} if len(names) == 1 else {}
    content = {"multipart/form-data": {"schema": form}, **raw}
    return {"requestBody": {"required": True, "content": content}}


IMAGE_BODY = form_body(["image"])


async def with_scene(
    request: Request, service: Service, size: int | None, work: Callable[[Picture], T]
) -> T:
    """Run `work` off the event loop, on the uploaded image framed to `size`."""
    return await with_scenes(request, service, ["image"], size, lambda scenes: work(scenes[0]))


async def with_scenes(
    request: Request,
    service: Service,
    names: Sequence[str],
    size: int | None,
    work: Callable[[list[Picture]], T],
) -> T:
    """The same for the images in a form's parts, in the order of `names`."""
    limit = service.settings.max_pixels

    def weigh(file: bytes) -> int:
        with open_image(file, limit) as header:
            return max(header.height * header.width, (size or 0) ** 2)

    def unwrap() -> tuple[list[bytes], int]:
        files = _parts(body, request.headers.get("content-type"), names)
        return files, sum(map(weigh, files))

    def decode_and_work() -> T:
        return work([scene_of(file, size, limit) for file in files])

    async with admitted(request, service) as body:
        files, pixels = await service.workers.run(unwrap, len(body))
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


def _parts(body: bytes, content_type: str | None, names: Sequence[str]) -> list[bytes]:
    """The named parts of a form. One image may have any name, or be the body under any label."""
    kind, parameters = parse_options_header(content_type)
    is_form = kind.lower() == b"multipart/form-data" and b"boundary" in parameters
    if len(names) == 1 and not is_form:
        return [body]
    parts = _form(body, parameters[b"boundary"], names) if is_form else []
    if len(names) == 1:
        return [parts[0][1]]
    if (named := dict(parts)).keys() != set(names):
        raise OptionError(f"expected a multipart form of {' and '.join(map(repr, names))}")
    return [named[name] for name in names]


def _form(body: bytes, boundary: bytes, names: Sequence[str]) -> list[tuple[str, bytes]]:
    parts: list[tuple[str, bytes]] = []

    def keep(name: bytes | None, content: bytes) -> None:
        if len(parts) == len(names):
            raise OptionError(
                f"the form must hold the {' and '.join(names)} alone, but it also holds {name!r}; "
                "options go in the query string"
            )
        parts.append(((name or b"").decode(errors="replace"), content))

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
            boundary,
            config=in_memory,
        )
        form.write(body)
        form.finalize()
    except FormParserError as error:
        raise ImageError(f"the multipart form is malformed: {error}") from error
    if not parts:
        raise ImageError("the multipart form is empty or cut short: it holds no whole part")
    return parts
