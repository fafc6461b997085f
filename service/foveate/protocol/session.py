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

from foveate.camera.fovea import Fovea
from foveate.camera.readout import Readout
from foveate.errors import FoveateError, ReadoutError
from foveate.images.reader import MAX_PIXELS
from foveate.ledger import Totals
from foveate.protocol import replies, scenes
from foveate.protocol.outlook import Outlook
from foveate.protocol.replies import Reply
from foveate.protocol.requests import (
    Advance,
    Close,
    Look,
    Open,
    Request,
    Run,
    Samples,
    Show,
    Spot,
    Stop,
)
from foveate.protocol.watchers import Watchers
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


class Session:
    _outlook: Outlook

    def __init__(
        self,
        watchers: Watchers,
        count: Callable[[Totals], None] = lambda _: None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        self._watchers, self._count, self._max_pixels = watchers, count, max_pixels
        self._opened = self._closed = False
        self._run: Run | None = None
        self._asked: Readout | None = None

    @property
    def state(self) -> State:
        if self._closed:
            return State.CLOSED
        if not self._opened:
            return State.NEW
        if self._asked:
            return State.READING
        return State.RUNNING if self._run else State.IDLE

    def weigh(self, request: Open | Advance) -> scenes.Weight:
        """What a request's scene would take, so that room can be made before it is decoded."""
        self._check(request)
        options = request if isinstance(request, Open) else self._outlook.options
        return scenes.weigh(request, options, self._max_pixels)

    def receive(self, request: Request) -> list[Reply]:
        self._check(request)
        match request:
            case Open():
                self.weigh(request)
                self._outlook = Outlook(request, self._watchers, self._count, self._max_pixels)
                self._opened = True
                return [self._outlook.ready()]
            case Advance():
                return [self._outlook.advance(request.payload)]
            case Look(fovea=Spot(x=x, y=y, radius=radius)):
                return [self._expose(self._outlook.watcher.readout_at(Fovea(x, y, radius)))]
            case Look():
                readout = self._outlook.watcher.next_readout()
                return [self._expose(readout) if readout else self._done("spent")]
            case Run():
                self._run = request
                return self.step()
            case Samples() if self._asked:
                readout, self._asked = self._asked, None
                self._outlook.absorb(readout, request)
                return self.step() if self._run else []
            case Show():
                return [self._outlook.picture(request.view)]
            case Stop() if self.state is not State.IDLE:
                return [self._done("stopped")]
            case Close():
                self._closed = True
        return []

    def step(self) -> list[Reply]:
        """Take a run one step further: to its next glimpse, its next picture or its end."""
        pictures = self._run and self._run.pictures
        try:
            if pictures == "each" and not self._outlook.pictured:
                return [self._outlook.picture()]
            if readout := self._outlook.watcher.next_readout():
                return [self._expose(readout)]
            last = [self._outlook.picture()] if pictures == "last" else []
            return [*last, self._done("spent")]
        except FoveateError:
            self._run = None
            raise

    def delay(self, reply: Reply) -> float:
        """The seconds by which a reply must follow the one before, in a paced session."""
        if isinstance(reply, replies.Exposure) and self._outlook.paced:
            return reply.sensor_seconds
        return 0.0

    def summary(self, wall_seconds: float) -> replies.Summary | None:
        """What to send last, if the session was ever open."""
        if not self._opened:
            return None
        return replies.Summary.of(self._outlook.ledger.totals, self._outlook.link, wall_seconds)

    def _check(self, request: Request) -> None:
        if request.type not in (allowed := ALLOWED[self.state]):
            raise ProtocolError(
                f"the {request.type} message is out of order {self.state.value}; "
                f"expected {', '.join(allowed) or 'none'}"
            )

    def _expose(self, readout: Readout) -> Reply:
        reply = self._outlook.expose(readout)
        self._asked = readout if isinstance(reply, replies.Readout) else None
        return reply

    def _done(self, reason: replies.Reason) -> replies.Done:
        self._run = self._asked = None
        return self._outlook.done(reason)
