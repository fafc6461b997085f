"""A session's state machine.

    NEW ── open ─→ IDLE ── run ──→ RUNNING ── done ─→ IDLE
                    │                │ ↑
                    │        readout ↓ │ samples          (only where the client holds the camera)
                    └─ look ──────→ READING ── samples ─→ IDLE

Its driver passes each request to `receive`, calls `step` for as long as the state is RUNNING, and
sends the replies that both return. A `ProtocolError` or a `ReadoutError` ends the session. Any
other `FoveateError` refuses one request or ends one run, and the session goes on.
"""

from collections.abc import Callable
from enum import Enum

from foveate.camera.readout import Readout
from foveate.camera.superpixels import Fovea
from foveate.errors import FoveateError, ReadoutError
from foveate.images.reader import MAX_PIXELS, check_limits, count_pixels
from foveate.ledger import Link, Totals
from foveate.observer.observer import Observer
from foveate.options import DEFAULTS, Options
from foveate.protocol import replies, requests
from foveate.protocol.episode import SessionEpisode
from foveate.protocol.replies import Reply
from foveate.protocol.requests import Advance, Open, Request, Run, SceneSize
from foveate.protocol.wire import ProtocolError

FATAL = (ProtocolError, ReadoutError)


class State(Enum):
    NEW = "before the session is open"
    IDLE = "between glimpses"
    RUNNING = "during a run"
    READING = "while samples are awaited"
    CLOSED = "after the session has closed"


ALLOWED = {
    State.NEW: ("open", "close"),
    State.IDLE: ("look", "run", "stop", "show", "advance", "close"),
    State.RUNNING: ("stop", "close"),
    State.READING: ("samples", "stop", "close"),
    State.CLOSED: (),
}


def check_order(state: State, request: Request) -> None:
    if request.type not in (allowed := ALLOWED[state]):
        raise ProtocolError(
            f"the {request.type} message is out of order {state.value}; "
            f"expected {', '.join(allowed) or 'none'}"
        )


def scene_size(request: Open | Advance, options: Options, max_pixels: int) -> SceneSize:
    """The size of the scene that a request brings, from its header. One too large is refused."""
    if request.payload is not None:
        return SceneSize.of(count_pixels(request.payload, max_pixels), options.size, max_pixels)
    if isinstance(request, Advance):
        return SceneSize(0, 0)
    height, width = request.height or 1, request.width or 1
    check_limits(height, width, max_pixels)
    return SceneSize(0, height * width)


class Session:
    """`options` are the server's own, which the client's `open` message amends."""

    _episode: SessionEpisode

    def __init__(
        self,
        options: Options = DEFAULTS,
        count: Callable[[Totals], None] = lambda _: None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        self._options, self._count, self._max_pixels = options, count, max_pixels
        self._opened = self._closed = False
        self._run: Run | None = None
        self._pending: Readout | None = None

    @property
    def state(self) -> State:
        if self._closed:
            return State.CLOSED
        if not self._opened:
            return State.NEW
        if self._pending:
            return State.READING
        return State.RUNNING if self._run else State.IDLE

    @property
    def link(self) -> Link:
        """The link of a session that is open."""
        return self._episode.link

    def receive(self, request: Request) -> list[Reply]:
        check_order(self.state, request)
        match request:
            case Open():
                scene_size(request, request.amend(self._options), self._max_pixels)
                self._episode = SessionEpisode(
                    request, self._options, self._count, self._max_pixels
                )
                self._opened = True
                return [self._episode.ready()]
            case Advance():
                return [self._episode.advance(request.payload)]
            case requests.Look(fovea=at) if at:
                return [self._look_at(Fovea(**dict(at)), request.within_budget)]
            case requests.Look():
                readout = self._episode.observer.next_readout()
                return [self._expose(readout) if readout else self._done("spent")]
            case Run():
                self._run = request
                return self.step()
            case requests.Samples() if self._pending:
                readout, self._pending = self._pending, None
                self._episode.absorb(readout, request)
                return self.step() if self._run else []
            case requests.Show():
                return [self._episode.picture(request.view)]
            case requests.Stop() if self.state is not State.IDLE:
                return [self._done("stopped")]
            case requests.Close():
                self._closed = True
        return []

    def step(self) -> list[Reply]:
        """Take a run one step further: to its next glimpse, its next picture or its end."""
        pictures = self._run and self._run.pictures
        try:
            if pictures == "each" and not self._episode.picture_is_current:
                return [self._episode.picture()]
            if readout := self._episode.observer.next_readout():
                return [self._expose(readout)]
            last = [self._episode.picture()] if pictures == "last" else []
            return [*last, self._done("spent")]
        except FoveateError:
            self._run = None
            raise

    def delay(self, reply: Reply) -> float:
        """The seconds by which a reply must follow the one before, in a paced session."""
        if isinstance(reply, replies.Exposure) and self._episode.paced:
            return reply.sensor_seconds
        return 0.0

    def summary(self, wall_seconds: float) -> replies.Summary | None:
        """What to send last, if the session was ever open."""
        if not self._opened:
            return None
        return replies.Summary.of(self._episode.ledger.totals, self._episode.link, wall_seconds)

    def _look_at(self, fovea: Fovea, within_budget: bool) -> Reply:
        observer = self._episode.observer
        readout = observer.readout_at(fovea)
        read = observer.pixels_read if isinstance(observer, Observer) else 0
        if within_budget and read + readout.cost > observer.allowance:
            return self._done("spent")
        return self._expose(readout)

    def _expose(self, readout: Readout) -> Reply:
        reply = self._episode.expose(readout)
        self._pending = readout if isinstance(reply, replies.Readout) else None
        return reply

    def _done(self, reason: replies.Reason) -> replies.Done:
        self._run = self._pending = None
        return self._episode.done(reason)
