"""The client's half of a stream, in its asyncio form. `blocking` wraps it."""

import io
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed

from foveate import Fovea, Glimpse, Readout, Result
from foveate.arrays import Picture
from foveate.episode import Readable
from foveate.images import ImageSource
from foveate.options import Options
from foveate.protocol import replies, requests, wire
from foveate.targeting.sightings import Tracked
from foveate_client import errors
from foveate_client.arguments import as_fields, as_file, checked
from foveate_client.transports import Socket, Transport


class AsyncSession:
    """One stream, for one task at a time."""

    height: int
    width: int
    summary: replies.Summary | None = None
    """The session's ledger, once it has closed."""
    _socket: Socket

    def __init__(self, transport: Transport, options: Options) -> None:
        self._transport, self._endpoint, self._options = transport, transport.endpoint, options
        self._camera: Readable | None = None
        self._glimpses: list[Glimpse] = []
        self._running = False

    @property
    def glimpses(self) -> tuple[Glimpse, ...]:
        """Those of the present frame."""
        return tuple(self._glimpses)

    async def _open(self, source: Any, **fields: Any) -> None:
        """`AsyncClient.session` calls this, with the other `fields` of the open message."""
        fields |= as_fields(self._options)
        if hasattr(source, "read") and hasattr(source, "height"):
            self._camera = source
            fields |= {"height": source.height, "width": source.width}
        else:
            fields["payload"] = await self._transport.call(partial(as_file, source, self._options))
        with checked():
            request = requests.Open(**fields, format="npy")
        self._tracks = request.track

        async def attempt() -> None:
            with self._endpoint.failures():
                self._socket = await self._transport.connect()
            try:
                await self._begin_frame(request)
            except BaseException:
                await self._socket.close()
                raise

        await self._endpoint.retrying(attempt, self._transport.sleep)

    async def advance(self, image: ImageSource | None = None) -> None:
        """Begin the next frame: this image, or whatever the caller's own camera now sees."""
        if (image is None) != bool(self._camera):
            raise errors.InvalidError(422, "give the next image if the server holds the camera")
        file = None
        if image is not None:
            file = await self._transport.call(partial(as_file, image, self._options))
        attempt = partial(self._begin_frame, requests.Advance(payload=file))
        await self._endpoint.retrying(attempt, self._transport.sleep)

    async def look(self, fovea: Fovea | None = None) -> Glimpse | None:
        """One glimpse, at `fovea` or where the policy chooses. None once its budget is spent."""
        with checked():
            request = requests.Look.model_validate({"fovea": fovea and asdict(fovea)})
        await self._request(request)
        if isinstance(reply := await self._receive(), replies.Done):
            return None
        self._running = True  # until the camera has answered, which it may fail to do
        glimpse = await self._glimpse(reply)
        self._running = False
        return glimpse

    async def picture(self, view: requests.View = "reconstruction") -> Picture:
        """The picture from the glimpses so far."""
        await self._request(requests.Show(view=view))
        return _pixels(await self._expect(replies.Picture))

    async def run(self) -> Result:
        """Let the policy spend what is left of this frame's budget."""
        await self._start_run("last")
        if (result := await self._next_result()) is None:
            raise wire.ProtocolError("the run ended without its picture")
        await self._expect(replies.Done)
        return result

    async def watch(self) -> AsyncIterator[Result]:
        """Like `run`, with a better result after each glimpse."""
        await self._start_run("each")
        while result := await self._next_result():
            yield result

    async def track(self) -> Tracked:
        """Read this frame, and give the tracks in it. The session must be opened with `track`."""
        if not self._tracks:
            raise errors.InvalidError(422, "open the session with track=True to get tracks")
        await self._start_run("none")
        while not isinstance(reply := await self._receive(), replies.Done):
            await self._glimpse(reply)
        if reply.sightings is None:
            raise wire.ProtocolError("the run ended without its tracks")
        # The caller's own camera need not number its frames, and MOT text needs the number.
        return Tracked(replace(self.glimpses[-1], frame=reply.frame), reply.sightings)

    async def stop(self) -> None:
        """End a `watch` early, as any other call does. Glimpses already sent are kept."""
        if self._running:
            await self._send(requests.Stop())
        while self._running:
            if isinstance(reply := await self._receive(), replies.Glimpse):
                await self._glimpse(reply)

    async def close(self) -> None:
        """End the session, and take its `summary` if the connection still allows."""
        try:
            with suppress(errors.ClientError):
                await self._send(requests.Close())
                while self.summary is None:
                    await self._next_message()
        finally:
            await self._socket.close()

    async def _begin_frame(self, request: requests.Open | requests.Advance) -> None:
        await self._request(request)
        ready = await self._expect(replies.Ready)
        self.height, self.width, self._glimpses = ready.height, ready.width, []
        errors.warn(ready.warning)

    async def _start_run(self, pictures: requests.Pictures) -> None:
        await self._request(requests.Run(pictures=pictures))
        self._running = True

    async def _next_result(self) -> Result | None:
        """Follow a run to its next picture, or to its end."""
        while self._running:
            match reply := await self._receive():
                case replies.Picture():
                    return Result(_pixels(reply), self.glimpses)
                case replies.Glimpse() | replies.Readout():
                    await self._glimpse(reply)
        return None

    async def _glimpse(self, reply: replies.Reply) -> Glimpse:
        size = self.height, self.width
        if isinstance(reply, replies.Glimpse):
            glimpse = Glimpse.from_bytes(reply.payload, size)
        elif isinstance(reply, replies.Readout) and self._camera:
            readout = Readout.from_bytes(reply.payload, size)
            glimpse = await self._transport.call(partial(self._camera.read, readout))
            samples = requests.Samples(
                payload=glimpse.samples.tobytes(), noise=glimpse.noise, coding=glimpse.coding
            )
            await self._send(samples)
        else:
            raise wire.ProtocolError(f"expected a glimpse, got a {reply.type} message")
        self._glimpses.append(glimpse)
        return glimpse

    async def _request(self, request: requests.Request) -> None:
        await self.stop()
        await self._send(request)

    async def _expect[T](self, kind: type[T]) -> T:
        if not isinstance(reply := await self._receive(), kind):
            raise wire.ProtocolError(f"expected {kind.__name__.lower()}, got {reply.type}")
        return reply

    async def _receive(self) -> replies.Reply:
        reply = await self._next_message()
        if isinstance(reply, replies.Done | replies.Error):
            self._running = False
        if isinstance(reply, replies.Error):
            raise errors.service_error(reply.status, reply.detail, reply.retry_after)
        if isinstance(reply, replies.Summary):
            raise errors.UnreachableError("the session has ended")
        return reply

    async def _next_message(self) -> replies.Reply:
        with self._abort_on_failure():
            reply = replies.decode(await self._socket.receive())
        if isinstance(reply, replies.Summary):
            self.summary = reply
        return reply

    async def _send(self, request: requests.Request) -> None:
        with self._abort_on_failure(), suppress(ConnectionClosed):  # the last replies say why
            await self._socket.send(wire.encode(request))

    @contextmanager
    def _abort_on_failure(self) -> Iterator[None]:
        try:
            with self._endpoint.failures():
                yield
        except BaseException:
            self._socket.abort()  # or a late reply would be taken for the next one
            raise


def _pixels(picture: replies.Picture) -> Picture:
    pixels: Picture = np.load(io.BytesIO(picture.payload))
    return pixels
