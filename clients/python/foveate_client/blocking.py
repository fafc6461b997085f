"""The blocking client. `asynchronous` mirrors it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from socket import SHUT_RDWR
from typing import Self, TypeVar

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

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

BUFFERED = 1 << 16
"""A message of fewer bytes fits the socket's buffer, so sending it does not wait."""


class Client:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._endpoint = Endpoint(url, api_key, timeout, retries)
        self._http = httpx.Client(base_url=url, headers=self._endpoint.headers, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def reconstruct(
        self,
        image: ImageSource,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        size: int | None = None,
    ) -> Result:
        """`foveate.reconstruct`, on the server."""
        return self._call(rest.reconstruct(image, budget, preset, seed, size))

    def reconstruct_from(
        self, camera: Readable, budget: float | None = None, preset: str = "default", seed: int = 0
    ) -> Result:
        """The same, but only the samples that the server asks for leave the camera."""
        with self.session(camera, budget, preset, seed) as session:
            return session.run()

    def classify(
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
        return self._call(rest.classify(image, budget, preset, seed, top, early_stop))

    def glimpse(
        self, image: ImageSource, fovea: Fovea, preset: str = "default", size: int | None = None
    ) -> Glimpse:
        return self._call(rest.glimpse(image, fovea, preset, size))

    def bandwidth(self, rate: float | None = None, exposure: float | None = None) -> Bandwidth:
        """The server's ledger, with sensor time on a link of this `rate` and `exposure`."""
        return self._call(rest.bandwidth(rate, exposure))

    @contextmanager
    def session(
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
    ) -> Iterator["Session"]:
        """A stream of glimpses. `video` remembers, `track` follows things, `rate` paces."""

        def attempt() -> Session:
            talk = Conversation(source, budget, preset, seed, size, video, track, rate, exposure)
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

    def _call(self, call: rest.Call[T]) -> T:
        def attempt() -> T:
            with self._endpoint.failures():
                reply = self._http.send(call.request(self._http))
            return call.answer(reply)

        return _retrying(self._endpoint, attempt)


class Session(SessionState):
    """One stream, for one thread at a time."""

    def __init__(self, socket: ClientConnection, endpoint: Endpoint, talk: Conversation) -> None:
        self._socket, self._endpoint, self._talk = socket, endpoint, talk

    def look(self, fovea: Fovea | None = None) -> Glimpse | None:
        """One glimpse, at `fovea` or where the policy chooses. None once its budget is spent."""
        return self._drive(self._talk.look(fovea))

    def picture(self, view: View = "reconstruction") -> Picture:
        return self._drive(self._talk.show(view))

    def run(self) -> Result:
        """Let the policy spend what is left of this frame's budget."""
        return self._drive(self._talk.run())

    def watch(self) -> Iterator[Result]:
        """The same, with a better result after each glimpse."""
        self._drive(self._talk.start("each"))
        while result := self._drive(self._talk.next_result()):
            yield result

    def track(self) -> Tracked:
        """Read this frame, and give the tracks in it. The session must be opened with `track`."""
        return self._drive(self._talk.track())

    def stop(self) -> None:
        """End a `watch` that was left early. Any other call does so too."""
        self._drive(self._talk.stop())

    def advance(self, image: ImageSource | None = None) -> None:
        """Begin the next frame: this image, or whatever the caller's own camera now sees."""
        _retrying(self._endpoint, lambda: self._drive(self._talk.advance(image)))

    def close(self) -> None:
        """End the session, and take its `summary` if the connection still allows."""
        with suppress(ClientError):
            self._drive(self._talk.close())
        self._socket.close()

    def _drive(self, exchange: Exchange[T]) -> T:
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


def _retrying(endpoint: Endpoint, attempt: Callable[[], T]) -> T:
    tries = count()
    while True:
        try:
            return attempt()
        except BusyError as error:
            time.sleep(endpoint.wait_after(error, next(tries)))
