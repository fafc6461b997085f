"""The client's calls, in their asyncio form. `blocking` wraps them."""

from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import httpx2

from foveate import Fovea, Glimpse, Result
from foveate.episode import Readable
from foveate.images import ImageSource, read_scene
from foveate.options import Options, Part, takes_options
from foveate.protocol.documents import (
    WARNING_HEADER,
    Bandwidth,
    ClassificationDocument,
    DetectionDocument,
    ResultDocument,
)
from foveate.tasks.classifying import TOP
from foveate.tasks.detecting import WINDOWS
from foveate.tasks.detectors import THRESHOLD
from foveate_client.arguments import as_fields, as_file, checked
from foveate_client.endpoint import Endpoint, http_error
from foveate_client.errors import warn
from foveate_client.session import AsyncSession
from foveate_client.transports import AsyncTransport, Transport


class AsyncClient:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    _make_transport: Callable[[Endpoint], Transport] = AsyncTransport

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._endpoint = Endpoint(url, api_key, timeout, retries)
        self._transport = type(self)._make_transport(self._endpoint)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    @checked()
    @takes_options("budget", "preset", "seed", "size")
    async def reconstruct(self, image: ImageSource, options: Options) -> Result:
        """`foveate.reconstruct`, on the server."""
        body = await self._post("/v1/reconstruct", image, options, {})
        return await self._transport.call(partial(_result, body))

    @checked()
    @takes_options("budget", "preset", "seed")
    async def reconstruct_from(self, camera: Readable, options: Options) -> Result:
        """Like `reconstruct`, but only the samples that the server asks for leave the camera."""
        async with self.session(camera, options=options) as session:
            return await session.run()

    @checked()
    @takes_options("budget", "preset", "seed", parts=Part.ALL, without=["size"])
    async def classify(
        self, image: ImageSource, options: Options, *, top: int = TOP
    ) -> ClassificationDocument:
        """`foveate.classify`, with the server's classifier."""
        body = await self._post("/v1/classify", image, options, {"top": top})
        return ClassificationDocument.model_validate_json(body)

    @checked()
    @takes_options("budget", "preset", "seed", without=["size"], defaults=WINDOWS)
    async def detect(
        self, image: ImageSource, options: Options, *, threshold: float = THRESHOLD
    ) -> DetectionDocument:
        """`foveate.detect`, with the server's detector."""
        query = {"preset": options.preset, "threshold": threshold}
        body = await self._post("/v1/detect", image, options, query)
        return DetectionDocument.model_validate_json(body)

    @checked()
    @takes_options("preset", "size")
    async def glimpse(self, image: ImageSource, fovea: Fovea, options: Options) -> Glimpse:
        """The samples of one look at the fovea."""
        binary = "application/octet-stream"
        body = await self._post("/v1/glimpse", image, options, asdict(fovea), binary)
        return await self._transport.call(partial(Glimpse.from_bytes, body))

    async def bandwidth(
        self, rate: float | None = None, exposure: float | None = None
    ) -> Bandwidth:
        """The server's ledger, with sensor time on a link of this `rate` and `exposure`."""
        link = {"rate": rate, "exposure": exposure}
        query = {name: value for name, value in link.items() if value is not None}
        request = self._transport.http.build_request("GET", "/v1/bandwidth", params=query)
        return Bandwidth.model_validate_json(await self._send(request))

    @checked()
    @takes_options("budget", "preset", "seed")
    @asynccontextmanager
    async def session(
        self,
        source: ImageSource | Readable,
        options: Options,
        *,
        video: bool = False,
        track: bool = False,
        rate: float | None = None,
        exposure: float = 0.0,
    ) -> AsyncIterator[AsyncSession]:
        """A stream of glimpses, of an image that the server holds or of a camera that stays here.

        With `video` the server remembers the scene from frame to frame, and with `track` it follows
        what moves. `rate` and `exposure` slow the stream to the speed of such a sensor.
        """
        session = AsyncSession(self._transport, options)
        await session._open(source, video=video, track=track, rate=rate, exposure=exposure)
        try:
            yield session
        finally:
            await session.close()

    async def _post(
        self,
        path: str,
        image: ImageSource,
        options: Options,
        query: Mapping[str, Any],
        accept: str = "application/json",
    ) -> bytes:
        query = {**as_fields(options), **query}
        file = await self._transport.call(partial(as_file, image, options))
        request = self._transport.http.build_request(
            "POST", path, params=query, content=file, headers={"Accept": accept}
        )
        return await self._send(request)

    async def _send(self, request: httpx2.Request) -> bytes:
        async def attempt() -> bytes:
            with self._endpoint.failures():
                reply = await self._transport.send(request)
            if not reply.is_success:
                raise http_error(reply.status_code, reply.content, reply.headers.get("retry-after"))
            warn(reply.headers.get(WARNING_HEADER))
            return reply.content

        return await self._endpoint.retrying(attempt, self._transport.sleep)


def _result(body: bytes) -> Result:
    document = ResultDocument.model_validate_json(body)
    image = read_scene(b64decode(document.image), document.height * document.width)
    glimpses = (Glimpse.from_bytes(b64decode(glimpse)) for glimpse in document.glimpses)
    return Result(image.copy(), tuple(glimpses), operations=document.operations)
