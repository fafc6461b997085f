"""From a request's body to work on its images and a counted reply, within the server's limits."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from foveate.errors import TooLargeError
from foveate.images.reader import count_pixels
from foveate.options import Options
from foveate.protocol.documents import GLIMPSES_HEADER, PIXELS_HEADER, WARNING_HEADER
from foveate.protocol.requests import SceneSize
from foveate.server.routes.forms import parts_of
from foveate.server.service import service_of
from foveate.server.workers.costs import time_cost
from foveate.server.workers.jobs import Answer, on_scenes


class Upload:
    """One request that brings images."""

    def __init__(self, request: Request) -> None:
        self._request, self.service = request, service_of(request)
        self._warnings: list[str] = []

    async def run[T](
        self, work: Callable[..., T], options: Options, names: Sequence[str] = ("image",)
    ) -> T:
        """Call `work`, which must pickle, in a worker, with the scene of each part in `names`."""
        service, limit = self.service, self.service.settings.max_pixels

        def read_headers() -> tuple[list[bytes], list[SceneSize]]:
            files = parts_of(body, self._request.headers.get("content-type"), names)
            return files, [SceneSize.of(count_pixels(f, limit), options.size, limit) for f in files]

        async with self.body() as body:
            files, sizes = await service.parse(read_headers, len(body))
            cost = sum(time_cost(size, options) for size in sizes)
            with service.limits.pixels_in_flight.hold(sum(map(max, sizes))):
                job = partial(on_scenes, work, files, options, limit)
                result, self._warnings = await service.workers.run(job, cost)
        return result

    async def reply(self, answer: Answer) -> Response:
        """Count what was read, and make the reply."""
        await self.service.meter.add(totals := answer.totals)
        headers = {PIXELS_HEADER: str(totals.pixels_read), GLIMPSES_HEADER: str(totals.glimpses)}
        if self._warnings:  # a header holds only printable ASCII
            headers[WARNING_HEADER] = "; ".join(self._warnings).encode("unicode_escape").decode()
        headers |= {"Vary": "Accept", **answer.headers}
        return Response(answer.body, headers=headers, media_type=answer.media_type)

    @asynccontextmanager
    async def body(self) -> AsyncIterator[bytes]:
        """The body, counted as it arrives. Its bytes and one job are held until the exit."""
        settings, limits, headers = (
            self.service.settings,
            self.service.limits,
            self._request.headers,
        )

        def check_length(length: int) -> None:
            if length > (limit := settings.max_body):
                raise TooLargeError(f"the request is too large: the limit is {limit:,} bytes")

        check_length(declared := int(headers.get("content-length", 0)))
        limits.bytes_in_flight.check(declared)
        if (coding := headers.get("content-encoding", "identity")).lower() != "identity":
            raise HTTPException(415, f"cannot read a body in {coding!r:.60}; send it uncompressed")
        with limits.bytes_in_flight.hold(0) as claim:
            body = io.BytesIO()
            try:
                async with asyncio.timeout(settings.upload_timeout):
                    async for chunk in self._request.stream():
                        check_length(body.tell() + len(chunk))
                        claim.grow(len(chunk))
                        body.write(chunk)
            except TimeoutError:
                detail = f"the request's body did not arrive within {settings.upload_timeout:g} s"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            except ClientDisconnect:
                raise HTTPException(400, "the client left before its request was whole") from None
            with limits.jobs.hold():
                yield body.getvalue()
