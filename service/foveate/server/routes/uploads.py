"""From a request's body to work on its scene, within the server's limits."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.errors import TooLargeError
from foveate.images.reader import count_pixels
from foveate.options import Options
from foveate.protocol.requests import SceneSize
from foveate.server.limits.workers import time_cost
from foveate.server.routes.forms import form_body, parts_of
from foveate.server.service import Service

IMAGE_BODY = form_body(["image"])


async def with_scene[T](
    request: Request, service: Service, options: Options, work: Callable[[Picture], T]
) -> T:
    """Run `work` off the event loop, on the uploaded image framed to the options' `size`."""
    return await with_scenes(request, service, ["image"], options, lambda scenes: work(scenes[0]))


async def with_scenes[T](
    request: Request,
    service: Service,
    names: Sequence[str],
    options: Options,
    work: Callable[[list[Picture]], T],
) -> T:
    """The same for the images in a form's parts, in the order of `names`."""
    size, limit = options.size, service.settings.max_pixels

    def unwrap() -> tuple[list[bytes], list[SceneSize]]:
        files = parts_of(body, request.headers.get("content-type"), names)
        return files, [SceneSize.of(count_pixels(file, limit), size, limit) for file in files]

    def decode_and_work() -> T:
        return work([load_scene(file, options, limit) for file in files])

    async with admitted(request, service) as body:
        files, weights = await service.workers.parse(unwrap, len(body))
        effort = sum(time_cost(weight, options.preset) for weight in weights)
        with service.pixels.hold(sum(map(max, weights))):
            return await service.workers.run(decode_and_work, effort)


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
    if (coding := request.headers.get("content-encoding", "identity")).lower() != "identity":
        raise HTTPException(415, f"cannot read a body in {coding!r:.60}; send it uncompressed")
    service.jobs.check()
    with service.bytes.hold(0) as claim:
        body = io.BytesIO()
        try:
            async with asyncio.timeout(settings.upload_timeout):
                async for chunk in request.stream():
                    check_length(body.tell() + len(chunk))
                    claim.grow(len(chunk))
                    body.write(chunk)
        except TimeoutError:
            detail = f"the request's body did not arrive within {settings.upload_timeout:g} s"
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the client left before its request was complete") from None
        with service.jobs.hold():
            yield body.getvalue()
