"""The asyncio client. It mirrors `blocking`, and keeps files and cameras off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import wraps
from itertools import count
from typing import Any, Concatenate, Self

import httpx2
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State

from foveate import Result
from foveate.episode import Readable
from foveate.images import ImageSource
from foveate.protocol import replies, wire
from foveate.protocol.requests import Request
from foveate_client.calls import Call, Calls
from foveate_client.conversation import Conversation, Exchange, SessionState
from foveate_client.endpoint import Endpoint
from foveate_client.errors import BusyError, ClientError


def _sent[**P, T](
    build: Callable[Concatenate[Calls, P], Call[T]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @wraps(build)
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = await asyncio.to_thread(build, self._calls, *args, **kwargs)

        async def attempt() -> T:
            with self._endpoint.failures():
                reply = await self._http.send(call.request)
            return await asyncio.to_thread(call.answer, reply)

        return await _retrying(self._endpoint, attempt)

    return method


def _opened[**P](
    begin: Callable[Concatenate[Calls, P], Conversation],
) -> Callable[Concatenate[AsyncClient, P], AbstractAsyncContextManager[AsyncSession]]:
    @wraps(begin)
    def method(
        self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs
    ) -> AbstractAsyncContextManager[AsyncSession]:
        return self._open(begin(self._calls, *args, **kwargs))

    return method


def _driven[**P, T](
    exchange: Callable[Concatenate[Conversation, P], Exchange[T]],
) -> Callable[Concatenate[AsyncSession, P], Coroutine[Any, Any, T]]:
    @wraps(exchange)
    async def method(self: AsyncSession, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._drive(exchange(self._talk, *args, **kwargs))

    return method


class AsyncClient:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._endpoint = Endpoint(url, api_key, timeout, retries)
        self._http = httpx2.AsyncClient(
            base_url=url, headers=self._endpoint.headers, timeout=timeout
        )
        self._calls = Calls(self._http)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    reconstruct = _sent(Calls.reconstruct)
    classify = _sent(Calls.classify)
    glimpse = _sent(Calls.glimpse)
    bandwidth = _sent(Calls.bandwidth)
    session = _opened(Calls.session)

    async def reconstruct_from(
        self, camera: Readable, budget: float | None = None, preset: str = "default", seed: int = 0
    ) -> Result:
        """Like `reconstruct`, but only the samples that the server asks for leave the camera."""
        async with self.session(camera, budget, preset, seed) as session:
            return await session.run()

    @asynccontextmanager
    async def _open(self, talk: Conversation) -> AsyncIterator[AsyncSession]:
        async def attempt() -> AsyncSession:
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


class AsyncSession(SessionState):
    """One stream, for one task at a time."""

    def __init__(self, socket: ClientConnection, endpoint: Endpoint, talk: Conversation) -> None:
        self._socket, self._endpoint, self._talk = socket, endpoint, talk

    look = _driven(Conversation.look)
    picture = _driven(Conversation.picture)
    run = _driven(Conversation.run)
    track = _driven(Conversation.track)
    stop = _driven(Conversation.stop)

    async def watch(self) -> AsyncIterator[Result]:
        """Like `run`, with a better result after each glimpse."""
        await self._drive(self._talk.start("each"))
        while result := await self._drive(self._talk.next_result()):
            yield result

    async def advance(self, image: ImageSource | None = None) -> None:
        """Begin the next frame: this image, or whatever the caller's own camera now sees."""
        await _retrying(self._endpoint, lambda: self._drive(self._talk.advance(image)))

    async def close(self) -> None:
        """End the session, and take its `summary` if the connection still allows."""
        with suppress(ClientError):
            await self._drive(self._talk.close())
        await self._socket.close()

    async def _drive[T](self, exchange: Exchange[T]) -> T:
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
            if self._socket.state is not State.CLOSED:  # asyncio fails to abort what has closed
                self._socket.transport.abort()  # or a late reply would be taken for the next one
            raise


async def _retrying[T](endpoint: Endpoint, attempt: Callable[[], Awaitable[T]]) -> T:
    tries = count()
    while True:
        try:
            return await attempt()
        except BusyError as error:
            await asyncio.sleep(endpoint.wait_after(error, next(tries)))
