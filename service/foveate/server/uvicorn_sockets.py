"""uvicorn's connections, with the limits and timeouts that an ASGI application cannot set.

uvicorn lets us name these classes, but promises nothing about the ones that they extend. So
pyproject.toml holds it to the versions that the tests have passed with.
"""

import asyncio
from typing import Any

from uvicorn._types import ASGIReceiveEvent
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import PayloadTooBig
from websockets.http11 import Request
from websockets.protocol import State

from foveate.server.limits.capacity import BusyError, Claim
from foveate.server.limits.header_limit import HeaderLimit
from foveate.server.limits.message_socket import TRAFFIC, Traffic, error_message
from foveate.server.service import Service

SERVICE = "foveate.service"
"""The key of the service in the lifespan's state."""

ALWAYS_ACCEPTED = 1 << 16
"""A message of up to this many bytes is never refused, so a full server still gets `stop`."""


class _CountsUnreadBytes(asyncio.Protocol):
    """A reply counts towards the bytes in flight until its client has read it."""

    app_state: dict[str, Any]
    transport: asyncio.Transport

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._service: Service = self.app_state[SERVICE]
        self._unread = Claim(self._service.limits.bytes_in_flight)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread.set(self.transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        super().resume_writing()
        self._unread.set(0)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unread.set(0)


class HttpSocket(_CountsUnreadBytes, HeaderLimit):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._watch(None)

    def handle_websocket_upgrade(self) -> None:
        self._watchdog.cancel()
        self._unread.set(0)
        super().handle_websocket_upgrade()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._watchdog.cancel()

    def _watch(self, before: object) -> None:
        """Cut a connection with no progress since `before`. uvicorn would wait for ever."""
        now = self.cycle, (unread := self.transport.get_write_buffer_size())
        at_work = self.cycle and not self.cycle.response_complete and not unread
        if now == before and not at_work:
            self.transport.abort()
        else:
            timeout = self._service.settings.idle_timeout
            self._watchdog = self.loop.call_later(timeout, self._watch, now)


class StreamSocket(_CountsUnreadBytes, WebSocketsSansIOProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._arriving = Claim(self._service.limits.bytes_in_flight)
        self._traffic = Traffic(unsent=transport.get_write_buffer_size)

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        if not self.close_sent:
            self.scope["extensions"][TRAFFIC] = self._traffic  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        """Count a message as it arrives, since the application sees none of it before its end."""
        try:
            if self.conn.eof_sent:  # the parser now discards all that it is given
                self._arriving.set(0)
            elif (length := self._arriving.amount + len(data)) <= ALWAYS_ACCEPTED:
                self._arriving.set(length)
            else:
                self._arriving.grow(len(data))
        except BusyError as error:
            if self.conn.state is State.OPEN:
                message = error_message(503, str(error), fatal=True)
                self.conn.send_text(message.model_dump_json().encode())
            self.conn.fail(1013, str(error))
            self._hang_up(1013)
        else:
            before = self._unfinished()
            super().data_received(data)
            self._traffic.arrived += max(self._unfinished() - before, 0)
            # uvicorn reads nothing while a message waits: no ping, and no sign of a departure.
            if self.read_paused and self._arriving.amount <= ALWAYS_ACCEPTED:
                self.read_paused = False
                self.transport.resume_reading()

    def _unfinished(self) -> int:
        """The bytes of a message that has begun to arrive."""
        return len(self.conn.reader.buffer) + sum(map(len, self.frames))

    async def receive(self) -> ASGIReceiveEvent:
        event = await super().receive()
        if self.queue.empty():  # the MessageSocket counts it from here on
            self._arriving.set(0)
        return event

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._arriving.set(0)
        self._traffic.lose()

    def shutdown(self) -> None:
        """Let the stream finish its run and send its summary, rather than cut it off."""
        if self.close_sent:
            super().shutdown()

    def handle_parser_exception(self) -> None:
        if not isinstance(self.conn.parser_exc, PayloadTooBig):
            super().handle_parser_exception()
        elif not self.close_sent:
            self._hang_up(1009)

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        """A plain close waits for ever for a client that has stopped reading."""
        super().on_task_complete(task)
        if not self.writable.is_set():
            self.transport.abort()
        elif not self.disconnected and self.transport.get_write_buffer_size():
            self.loop.call_later(self.close_timeout, self.transport.abort)

    def _hang_up(self, code: int) -> None:
        """Close, but discard the rest of the message: a reset could overtake the close code."""
        self.frames = []
        self._arriving.set(0)
        self.queue.put_nowait({"type": "websocket.disconnect", "code": code})
        self.transport.write(b"".join(self.conn.data_to_send()))
        if self.transport.can_write_eof():
            self.transport.write_eof()
        self.close_sent = True
        self.close_timer = self.loop.call_later(self.close_timeout, self.transport.abort)
