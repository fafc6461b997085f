"""The blocking client. `asynchronous` mirrors it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import wraps
from itertools import count
from socket import SHUT_RDWR
from typing import Concatenate, Self

import httpx2
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from foveate import Result
from foveate.episode import Readable
from foveate.images import ImageSource
from foveate.protocol import replies, wire
from foveate.protocol.requests import Request
from foveate_client.calls import Call, Calls
from foveate_client.conversation import Conversation, Exchange, SessionState
from foveate_client.endpoint import Endpoint
from foveate_client.errors import BusyError, ClientError

BUFFERED = 1 << 16
"""A message of fewer bytes fits the socket's buffer, so sending it does not wait."""


def _sent[**P, T](
    build: Callable[Concatenate[Calls, P], Call[T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(build)
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = build(self._calls, *args, **kwargs)

        def attempt() -> T:
            with self._endpoint.failures():
                reply = self._http.send(call.request)
            return call.answer(reply)

        return _retrying(self._endpoint, attempt)

    return method


def _opened[**P](
    begin: Callable[Concatenate[Calls, P], Conversation],
) -> Callable[Concatenate[Client, P], AbstractContextManager[Session]]:
    @wraps(begin)
    def method(
        self: Client, /, *args: P.args, **kwargs: P.kwargs
    ) -> AbstractContextManager[Session]:
        return self._open(begin(self._calls, *args, **kwargs))

    return method


def _driven[**P, T](
    exchange: Callable[Concatenate[Conversation, P], Exchange[T]],
) -> Callable[Concatenate[Session, P], T]:
    @wraps(exchange)
    def method(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._drive(exchange(self._talk, *args, **kwargs))

    return method


class Client:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._endpoint = Endpoint(url, api_key, timeout, retries)
        self._http = httpx2.Client(base_url=url, headers=self._endpoint.headers, timeout=timeout)
        self._calls = Calls(self._http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    reconstruct = _sent(Calls.reconstruct)
    classify = _sent(Calls.classify)
    glimpse = _sent(Calls.glimpse)
    bandwidth = _sent(Calls.bandwidth)
    session = _opened(Calls.session)

    def reconstruct_from(
        self, camera: Readable, budget: float | None = None, preset: str = "default", seed: int = 0
    ) -> Result:
        """Like `reconstruct`, but only the samples that the server asks for leave the camera."""
        with self.session(camera, budget, preset, seed) as session:
            return session.run()

    @contextmanager
    def _open(self, talk: Conversation) -> Iterator[Session]:
        def attempt() -> Session:
            with ExitStack() as trial:
                with self._endpoint.failures():
                    socket = trial.enter_context(self._endpoint.dial(connect))
                session = Session(socket, self._endpoint, talk)
                session._drive(talk.open())
                held.push(trial.pop_all())
                return session

        with ExitStack() as held:
            session = _retrying(self._endpoint, attempt)
            held.callback(session.close)
            yield session


class Session(SessionState):
    """One stream, for one thread at a time."""

    def __init__(self, socket: ClientConnection, endpoint: Endpoint, talk: Conversation) -> None:
        self._socket, self._endpoint, self._talk = socket, endpoint, talk

    look = _driven(Conversation.look)
    picture = _driven(Conversation.picture)
    run = _driven(Conversation.run)
    track = _driven(Conversation.track)
    stop = _driven(Conversation.stop)

    def watch(self) -> Iterator[Result]:
        """Like `run`, with a better result after each glimpse."""
        self._drive(self._talk.start("each"))
        while result := self._drive(self._talk.next_result()):
            yield result

    def advance(self, image: ImageSource | None = None) -> None:
        """Begin the next frame: this image, or whatever the caller's own camera now sees."""
        _retrying(self._endpoint, lambda: self._drive(self._talk.advance(image)))

    def close(self) -> None:
        """End the session, and take its `summary` if the connection still allows."""
        with suppress(ClientError):
            self._drive(self._talk.close())
        self._socket.close()

    def _drive[T](self, exchange: Exchange[T]) -> T:
        outcome = None
        while True:
            try:
                step = exchange.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            outcome = step() if callable(step) else self._transfer(step)

    def _transfer(self, request: Request | None) -> replies.Reply | None:
        try:
            with self._endpoint.failures():
                if request is None:
                    return replies.decode(self._socket.recv(self._endpoint.timeout))
                with suppress(ConnectionClosed):  # the replies that are left say why it closed
                    self._send(wire.encode(request))
                return None
        except BaseException:
            self._socket.close()  # or a late reply would be taken for the next one
            raise

    def _send(self, frame: wire.Frame) -> None:
        if len(frame) < BUFFERED:
            return self._socket.send(frame)
        # websockets has no timeout for a send, and a server that reads nothing would block it.
        alarm = threading.Timer(self._endpoint.timeout, self._socket.socket.shutdown, [SHUT_RDWR])
        deadline = time.monotonic() + self._endpoint.timeout
        alarm.start()
        try:
            return self._socket.send(frame)
        finally:
            alarm.cancel()
            if time.monotonic() >= deadline:
                raise TimeoutError


def _retrying[T](endpoint: Endpoint, attempt: Callable[[], T]) -> T:
    tries = count()
    while True:
        try:
            return attempt()
        except BusyError as error:
            time.sleep(endpoint.wait_after(error, next(tries)))
