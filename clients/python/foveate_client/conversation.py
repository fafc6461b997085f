"""The client's half of a session, written once for both clients.

Each exchange is a generator of steps for a driver to carry out: a request to send, None to
receive a reply, or a function that may block. The driver sends back the step's outcome.
"""

import io
from collections.abc import Callable, Generator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from foveate import Fovea, Glimpse, Readout, Result
from foveate.arrays import Picture
from foveate.episode import Readable
from foveate.images import ImageSource
from foveate.protocol import replies, requests
from foveate.protocol.wire import ProtocolError
from foveate.targeting.sightings import Tracked
from foveate_client import errors
from foveate_client.uploads import as_file

type Step = requests.Request | Callable[[], object] | None
type Exchange[T] = Generator[Step, Any, T]
type Source = ImageSource | Readable
"""An image for the server to hold, or a camera that stays with the caller."""


class Conversation:
    ready: replies.Ready

    def __init__(self, source: Source, options: Mapping[str, object]) -> None:
        camera: Any = source if hasattr(source, "read") and hasattr(source, "height") else None
        self._camera: Readable | None = camera
        self._image: Any = None if camera else source
        scene = {"height": camera.height, "width": camera.width} if camera else {"payload": b""}
        with errors.checked_options():
            self._open = requests.Open.model_validate({**options, **scene, "format": "npy"})
        self.glimpses: list[Glimpse] = []
        self.summary: replies.Summary | None = None
        self._unfinished = False

    def open(self) -> Exchange[None]:
        file = None if self._camera else (yield partial(as_file, self._image))
        yield self._open.model_copy(update={"payload": file})
        self.ready = yield from self._expect(replies.Ready)

    def advance(self, image: ImageSource | None) -> Exchange[None]:
        if (image is None) != bool(self._camera):
            raise errors.InvalidError(422, "give the next image if the server holds the camera")
        yield from self.stop()
        yield requests.Advance(payload=None if image is None else (yield partial(as_file, image)))
        self.ready = yield from self._expect(replies.Ready)
        self.glimpses = []

    def look(self, fovea: Fovea | None = None) -> Exchange[Glimpse | None]:
        """One glimpse, at `fovea` or where the policy chooses. None once its budget is spent."""
        with errors.checked_options():
            request = requests.Look.model_validate({"fovea": fovea and asdict(fovea)})
        yield from self.stop()
        yield request
        reply = yield from self._receive()
        if isinstance(reply, replies.Done):
            return None
        self._unfinished = True  # until the camera has answered, which it may fail to do
        glimpse = yield from self._glimpse(reply)
        self._unfinished = False
        return glimpse

    def picture(self, view: requests.View = "reconstruction") -> Exchange[Picture]:
        """What the glimpses so far give."""
        yield from self.stop()
        yield requests.Show(view=view)
        return _pixels((yield from self._expect(replies.Picture)))

    def start(self, pictures: requests.Pictures) -> Exchange[None]:
        yield from self.stop()
        yield requests.Run(pictures=pictures)
        self._unfinished = True

    def next_result(self) -> Exchange[Result | None]:
        """Follow a run to its next picture, or to its end."""
        while self._unfinished:
            match reply := (yield from self._receive()):
                case replies.Picture():
                    return Result(_pixels(reply), tuple(self.glimpses))
                case replies.Glimpse() | replies.Readout():
                    yield from self._glimpse(reply)
        return None

    def run(self) -> Exchange[Result]:
        """Let the policy spend what is left of this frame's budget."""
        yield from self.start("last")
        result = yield from self.next_result()
        yield from self._expect(replies.Done)
        if result is None:
            raise ProtocolError("the run ended without its picture")
        return result

    def track(self) -> Exchange[Tracked]:
        """Read this frame, and give the tracks in it. The session must be opened with `track`."""
        if not self._open.track:
            raise errors.InvalidError(422, "open the session with track=True to get tracks")
        yield from self.start("none")
        while not isinstance(reply := (yield from self._receive()), replies.Done):
            yield from self._glimpse(reply)
        if reply.sightings is None:
            raise ProtocolError("the run ended without its tracks")
        # The caller's own camera need not number its frames, and MOT text needs the number.
        return Tracked(replace(self.glimpses[-1], frame=reply.frame), reply.sightings)

    def stop(self) -> Exchange[None]:
        """End a `watch` that was left early, and keep the glimpses that were on their way.

        Any other call does so too.
        """
        if self._unfinished:
            yield requests.Stop()
        while self._unfinished:
            if isinstance(reply := (yield from self._receive()), replies.Glimpse):
                yield from self._glimpse(reply)

    def close(self) -> Exchange[None]:
        yield requests.Close()
        while self.summary is None:
            if isinstance(reply := (yield None), replies.Summary):
                self.summary = reply

    def _glimpse(self, reply: replies.Reply) -> Exchange[Glimpse]:
        size = self.ready.height, self.ready.width
        if isinstance(reply, replies.Glimpse):
            glimpse = Glimpse.from_bytes(reply.payload, size)
        elif isinstance(reply, replies.Readout) and self._camera:
            glimpse = yield partial(self._camera.read, Readout.from_bytes(reply.payload, size))
            yield requests.Samples(payload=glimpse.samples.tobytes(), noise=glimpse.noise)
        else:
            raise ProtocolError(f"expected a glimpse, got a {reply.type} message")
        self.glimpses.append(glimpse)
        return glimpse

    def _receive(self) -> Exchange[replies.Reply]:
        reply: replies.Reply = yield None
        if isinstance(reply, replies.Done | replies.Error):
            self._unfinished = False
        if isinstance(reply, replies.Error):
            raise errors.refusal(reply.status, reply.detail, reply.retry_after)
        if isinstance(reply, replies.Summary):
            self.summary = reply
            raise errors.UnreachableError("the session has ended")
        return reply

    def _expect[T](self, kind: type[T]) -> Exchange[T]:
        reply = yield from self._receive()
        if not isinstance(reply, kind):
            raise ProtocolError(f"expected a {kind.__name__.lower()} message, got {reply.type}")
        return reply


class SessionState:
    """What a session of either client shows of itself."""

    _talk: Conversation

    @property
    def height(self) -> int:
        return self._talk.ready.height

    @property
    def width(self) -> int:
        return self._talk.ready.width

    @property
    def glimpses(self) -> tuple[Glimpse, ...]:
        """Those of the present frame."""
        return tuple(self._talk.glimpses)

    @property
    def summary(self) -> replies.Summary | None:
        """The session's ledger, once it has closed."""
        return self._talk.summary


def _pixels(picture: replies.Picture) -> Picture:
    pixels: Picture = np.load(io.BytesIO(picture.payload))
    return pixels
