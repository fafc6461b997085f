"""The two ways to wait: on asyncio's event loop, or by blocking the thread.

The client is written once, as coroutines that wait only through a transport. The coroutines of the
blocking transport never suspend, so they need no event loop.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from socket import SHUT_RDWR

import httpx2
from websockets.asyncio import client as async_websockets
from websockets.protocol import State
from websockets.sync import client as blocking_websockets

from foveate.protocol.wire import Frame
from foveate_client.endpoint import Endpoint

BUFFERED = 1 << 16
"""A message of fewer bytes fits the socket's buffer, so sending it does not wait."""

type Transport = AsyncTransport | BlockingTransport
type Socket = AsyncSocket | BlockingSocket


class AsyncTransport:
    sleep = staticmethod(asyncio.sleep)

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.http = endpoint, httpx2.AsyncClient(**endpoint.http_settings)

    async def call[T](self, function: Callable[[], T]) -> T:
        """Run work that may block, such as reading a file or a camera."""
        return await asyncio.to_thread(function)

    async def send(self, request: httpx2.Request) -> httpx2.Response:
        return await self.http.send(request)

    async def connect(self) -> Socket:
        connection = await self.endpoint.connect(async_websockets.connect)
        return AsyncSocket(connection, self.endpoint.timeout)

    async def close(self) -> None:
        await self.http.aclose()


class AsyncSocket:
    def __init__(self, connection: async_websockets.ClientConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout

    async def send(self, frame: Frame) -> None:
        await asyncio.wait_for(self._connection.send(frame), self._timeout)

    async def receive(self) -> Frame:
        return await asyncio.wait_for(self._connection.recv(), self._timeout)

    async def close(self) -> None:
        await self._connection.close()

    def abort(self) -> None:
        if self._connection.state is not State.CLOSED:  # asyncio fails to abort what has closed
            self._connection.transport.abort()


class BlockingTransport:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.http = endpoint, httpx2.Client(**endpoint.http_settings)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call[T](self, function: Callable[[], T]) -> T:
        return function()

    async def send(self, request: httpx2.Request) -> httpx2.Response:
        return self.http.send(request)

    async def connect(self) -> Socket:
        connection = self.endpoint.connect(blocking_websockets.connect).__enter__()
        return BlockingSocket(connection, self.endpoint.timeout)

    async def close(self) -> None:
        self.http.close()


class BlockingSocket:
    def __init__(self, connection: blocking_websockets.ClientConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout

    async def send(self, frame: Frame) -> None:
        if len(frame) < BUFFERED:
            return self._connection.send(frame)
        # websockets has no timeout for a send, and a server that reads nothing would block it.
        alarm = threading.Timer(self._timeout, self._connection.socket.shutdown, [SHUT_RDWR])
        deadline = time.monotonic() + self._timeout
        alarm.start()
        try:
            return self._connection.send(frame)
        finally:
            alarm.cancel()
            if time.monotonic() >= deadline:
                raise TimeoutError

    async def receive(self) -> Frame:
        return self._connection.recv(self._timeout)

    async def close(self) -> None:
        self.abort()

    def abort(self) -> None:
        self._connection.close()
