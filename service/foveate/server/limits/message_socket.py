"""A WebSocket that carries the protocol's messages, and whose sends and receives time out."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from fastapi import WebSocket, WebSocketDisconnect
from starlette.types import Message

from foveate.protocol import replies, requests, wire
from foveate.server.limits.capacity import Capacity, Claim
from foveate.server.limits.interruption import ClientGoneError
from foveate.server.problems import RETRY_AFTER
from foveate.server.settings import Settings

TRAFFIC = "foveate.traffic"
"""The key of a stream's `Traffic` among the extensions of its scope."""


@dataclass
class Traffic:
    """What ASGI does not show of a connection. Under a host that does not tell, it never changes.

    `arrived` counts the bytes of messages, also of one that is not whole, but not those of pings
    and pongs. `unsent` gives the bytes that the client has yet to take.
    """

    arrived: int = 0
    unsent: Callable[[], int] = int
    lost: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def lose(self) -> None:
        if not self.lost.done():
            self.lost.set_result(None)


@dataclass
class FatalStreamError(Exception):
    """The server ends the stream: it sends `status` and `detail`, and closes with `code`."""

    code: int
    status: int
    detail: str


def error_message(status: int, detail: str, fatal: bool) -> replies.Error:
    retry_after = RETRY_AFTER if status == 503 else None
    return replies.Error(status=status, detail=detail, fatal=fatal, retry_after=retry_after)


class MessageSocket:
    """Receives one message ahead, so that a `stop` or a departure is noticed during a run.

    That message, and the one that is being answered, count towards `bytes_in_flight`.
    """

    def __init__(self, socket: WebSocket, settings: Settings, bytes_in_flight: Capacity) -> None:
        self._socket, self._settings = socket, settings
        self._traffic: Traffic = socket.scope.get("extensions", {}).get(TRAFFIC) or Traffic()
        self._ahead, self._current = Claim(bytes_in_flight), Claim(bytes_in_flight)
        self._next = asyncio.create_task(self._receive_event())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._next.cancel()
        self._ahead.set(0)
        self._current.set(0)

    @property
    def has_message(self) -> bool:
        return self._next.done()

    async def receive(
        self, interrupts: Iterable[asyncio.Future[bool]] = ()
    ) -> requests.Request | None:
        """The next request, or None if one of `interrupts` is done first."""
        timeout, limit = self._settings.idle_timeout, self._settings.max_body
        self._current.set(0)
        if not self._next.done():
            if not await self._wait([self._next, *interrupts]):
                raise FatalStreamError(1001, 408, f"the stream was idle for {timeout:g} s")
            if not self._next.done():
                return None
        frame = _frame(self._event())
        self._ahead.set(0)
        self._current.set(len(frame))
        self._next = asyncio.create_task(self._receive_event())
        if len(frame) > limit:  # uvicorn refuses it as it arrives, but other hosts may not
            raise FatalStreamError(
                1009, 413, f"the message is too large: the limit is {limit:,} bytes"
            )
        return requests.decode(frame)

    async def pause(self, until: float) -> None:
        """Wait until this time on the event loop's clock, or until the client leaves."""
        await asyncio.wait([self._traffic.lost], timeout=until - asyncio.get_running_loop().time())
        if self._traffic.lost.done():
            raise ClientGoneError

    @contextmanager
    def watching(self, on_departure: Callable[[], None]) -> Iterator[None]:
        """Call `on_departure` if the client leaves during the block."""

        def call(_: object) -> None:
            on_departure()

        self._traffic.lost.add_done_callback(call)
        try:
            yield
        finally:
            self._traffic.lost.remove_done_callback(call)

    async def send(self, frame: wire.Frame) -> None:
        await self._send(
            {"type": "websocket.send", "text" if isinstance(frame, str) else "bytes": frame}
        )

    async def close(
        self, error: FatalStreamError | None, summary: replies.Summary | None = None
    ) -> None:
        with suppress(ClientGoneError):
            if error:
                await self.send(wire.encode(error_message(error.status, error.detail, fatal=True)))
            if summary:
                await self.send(wire.encode(summary))
            await self._send({"type": "websocket.close", "code": error.code if error else 1000})

    async def _receive_event(self) -> Message:
        event = await self._socket.receive()
        self._ahead.set(len(_frame(event)))
        if event["type"] == "websocket.disconnect":
            self._traffic.lose()
        return event

    def _event(self) -> Message:
        if (event := self._next.result())["type"] == "websocket.disconnect":
            raise ClientGoneError
        return event

    async def _send(self, event: Message) -> None:
        loop = asyncio.get_running_loop()
        sending = asyncio.Task(self._socket.send(event), loop=loop, eager_start=True)
        try:
            if not (sending.done() or await self._wait([sending])):
                raise ClientGoneError
            sending.result()
        # It is a RuntimeError to send once the host has begun to close.
        except (WebSocketDisconnect, RuntimeError) as error:
            raise ClientGoneError from error
        finally:
            sending.cancel()

    async def _wait(self, waits: list[asyncio.Future[Any]]) -> bool:
        """Wait for one of these. False once the client has sent and taken nothing for too long."""
        traffic, timeout = self._traffic, self._settings.idle_timeout
        while True:
            arrived, unsent = traffic.arrived, traffic.unsent()
            done, _ = await asyncio.wait(waits, timeout=timeout, return_when="FIRST_COMPLETED")
            if done or (traffic.arrived == arrived and traffic.unsent() >= unsent):
                return bool(done)


def _frame(event: Message) -> wire.Frame:
    return event.get("bytes") or event.get("text") or ""
