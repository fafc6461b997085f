"""The asyncio client. It mirrors `blocking`, and keeps files and cameras off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count
from typing import Self, TypeVar

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from foveate import Fovea, Glimpse, Result
from foveate.arrays import Picture
from foveate.classification import TOP
from foveate.episode import Readable
from foveate.images import ImageSource
from foveate.protocol import replies, wire
from foveate.protocol.requests import Request, View
from foveate.protocol.usage import Bandwidth
from foveate.protocol.verdict import Verdict
from foveate.targeting.sightings import Tracked
from foveate_client import rest
from foveate_client.conversation import Conversation, Exchange, SessionState, Source
from foveate_client.endpoint import Endpoint
from foveate_client.errors import BusyError, ClientError

T = TypeVar("T")


class AsyncClient:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._endpoint = Endpoint(url, api_key, timeout, retries)
        self._http = httpx.AsyncClient(
            base_url=url, headers=self._endpoint.headers, timeout=timeout
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def reconstruct(
        self,
        image: ImageSource,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        size: int | None = None,
    ) -> Result:
        """`foveate.reconstruct`, on the server."""
        call = await asyncio.to_thread(rest.reconstruct, image, budget, preset, seed, size)
        return await self._call(call)

    async def reconstruct_from(
        self, camera: Readable, budget: float | None = None, preset: str = "default", seed: int = 0
    ) -> Result:
        """The same, but only the samples that the server asks for leave the camera."""
        async with self.session(camera, budget, preset, seed) as session:
            return await session.run()

    async def classify(
        self,
        image: ImageSource,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        *,
        top: int = TOP,
        early_stop: bool = False,
    ) -> Verdict:
        """`foveate.classify`, with the server's classifier."""
        call = await asyncio.to_thread(rest.classify, image, budget, preset, seed, top, early_stop)
        return await self._call(call)

    async def glimpse(
        self, image: ImageSource, fovea: Fovea, preset: str = "default", size: int | None = None
    ) -> Glimpse:
        return await self._call(await asyncio.to_thread(rest.glimpse, image, fovea, preset, size))

    async def bandwidth(
        self, rate: float | None = None, exposure: float | None = None
    ) -> Bandwidth:
        """The server's ledger, with sensor time on a link of this `rate` and `exposure`."""
        return await self._call(rest.bandwidth(rate, exposure))

    @asynccontextmanager
    async def session(
        self,
        source: Source,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        *,
        size: int | None = None,
        video: bool = False,
        track: bool = False,
        rate: float | None = None,
        exposure: float = 0.0,
    ) -> AsyncIterator["AsyncSession"]:
        """A stream of glimpses. `video` remembers, `track` follows things, `rate` paces."""

        async def attempt() -> AsyncSession:
            talk = Conversation(source, budget, preset, seed, size, video, track, rate, exposure)
            async with AsyncExitStack() as trial:
                with self._endpoint.failures():
                    socket = await trial.enter_async_context(self._endpoint.dial(connect))
                session = AsyncSession(socket, self._endpoint, talk)
                await session._drive(talk.open())
                held.push_async_exit(trial.pop_all())
                return session

        async with AsyncExitStack() as held:
            session = await _retrying(self._endpoint, attempt)
            held.push_async_callback(session.close)
            yield session

    async def _call(self, call: rest.Call[T]) -> T:
        async def attempt() -> T:
            with self._endpoint.failures():
                reply = await self._http.send(call.request(self._http))
            return await asyncio.to_thread(call.answer, reply)

        return await _retrying(self._endpoint, attempt)


class AsyncSession(SessionState):
    """One stream, for one task at a time."""

    def __init__(self, socket: ClientConnection, endpoint: Endpoint, talk: Conversation) -> None:
        self._socket, self._endpoint, self._talk = socket, endpoint, talk

    async def look(self, fovea: Fovea | None = None) -> Glimpse | None:
        """One glimpse, at `fovea` or where the policy chooses. None once its budget is spent."""
        return await self._drive(self._talk.look(fovea))

    async def picture(self, view: View = "reconstruction") -> Picture:
        return await self._drive(self._talk.show(view))

    async def run(self) -> Result:
        """Let the policy spend what is left of this frame's budget."""
        return await self._drive(self._talk.run())

    async def watch(self) -> AsyncIterator[Result]:
        """The same, with a better result after each glimpse."""
        await self._drive(self._talk.start("each"))
        while result := await self._drive(self._talk.next_result()):
            yield result

    async def track(self) -> Tracked:
        """Read this frame, and give the tracks in it. The session must be opened with `track`."""
        return await self._drive(self._talk.track())

    async def stop(self) -> None:
        """End a `watch` that was left early. Any other call does so too."""
        await self._drive(self._talk.stop())

    async def advance(self, image: ImageSource | None = None) -> None:
        """Begin the next frame: this image, or whatever the caller's own camera now sees."""
        await _retrying(self._endpoint, lambda: self._drive(self._talk.advance(image)))

    async def close(self) -> None:
        """End the session, and take its `summary` if the connection still allows."""
        with suppress(ClientError):
            await self._drive(self._talk.close())
        await self._socket.close()

    async def _drive(self, exchange: Exchange[T]) -> T:
        outcome = None
        while True:
            try:
                step = exchange.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            outcome = await (asyncio.to_thread(step) if callable(step) else self._transfer(step))

    async def _transfer(self, request: Request | None) -> replies.Reply | None:
        try:
            with self._endpoint.failures():
                async with asyncio.timeout(self._endpoint.timeout):
                    if request is None:
                        return replies.decode(await self._socket.recv())
                    with suppress(ConnectionClosed):  # the replies that are left say why it closed
                        await self._socket.send(wire.encode(request))
                    return None
        except BaseException:
            self._socket.transport.abort()  # or a late reply would be taken for the next one
            raise


async def _retrying(endpoint: Endpoint, attempt: Callable[[], Awaitable[T]]) -> T:
    tries = count()
    while True:
        try:
            return await attempt()
        except BusyError as error:
            await asyncio.sleep(endpoint.wait_after(error, next(tries)))
