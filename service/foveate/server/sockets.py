"""uvicorn's WebSocket connection, with the endings that ASGI gives an application no say in."""

import asyncio

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import PayloadTooBig

STOPPING = "foveate.stopping"
"""The key, in the lifespan's state, of the event that tells streams to wind up."""


class Socket(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """Let the stream finish its run and send its summary, rather than cut it off."""
        self.app_state[STOPPING].set()
        if self.close_sent:
            super().shutdown()

    def handle_parser_exception(self) -> None:
        """Discard the rest of an oversized message: a reset could overtake the close code."""
        if not isinstance(self.conn.parser_exc, PayloadTooBig):
            super().handle_parser_exception()
        elif not self.close_sent:
            self.queue.put_nowait({"type": "websocket.disconnect", "code": 1009})
            self.transport.write(b"".join(self.conn.data_to_send()))
            if self.transport.can_write_eof():
                self.transport.write_eof()
            self.close_sent = True
            self.close_timer = self.loop.call_later(self.close_timeout, self.transport.abort)

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        """A plain close waits for ever for a client that has stopped reading."""
        super().on_task_complete(task)
        if not self.writable.is_set():
            self.transport.abort()
        elif not self.disconnected and self.transport.get_write_buffer_size():
            self.loop.call_later(self.close_timeout, self.transport.abort)
