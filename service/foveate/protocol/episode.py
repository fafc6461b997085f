"""The loop of one session: its observer, and its camera unless the client holds that."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from foveate.arrays import Picture
from foveate.camera.camera import Camera, load_scene
from foveate.camera.glimpse import Glimpse, unpack_samples
from foveate.camera.readout import Readout
from foveate.errors import OptionError
from foveate.images.writer import encode
from foveate.ledger import Ledger, Link, Totals
from foveate.observer.observer import Observer, VideoObserver
from foveate.options import Options
from foveate.protocol import replies
from foveate.protocol.requests import Open, Samples, View
from foveate.protocol.wire import ProtocolError

if TYPE_CHECKING:
    from foveate.targeting.video import Tracker

MAX_GLIMPSE_SECONDS = 30
"""The longest that one glimpse may take in a paced session."""


class SessionEpisode:
    """Does what messages ask; `Session` checks their order. `count` is called for each read."""

    def __init__(
        self, request: Open, options: Options, count: Callable[[Totals], None], max_pixels: int
    ) -> None:
        self.request = request.model_copy(update={"payload": None})  # the file is not kept
        self._options = options = request.amend(options)
        self.paced = request.rate is not None or request.exposure > 0
        rate = Link.rate if request.rate is None else request.rate
        self.link = Link(rate, request.exposure, options.camera)
        self.ledger, self.frame = Ledger(), 0
        self._count, self._max_pixels = count, max_pixels
        self._warnings: list[str] = []
        self._last: Glimpse | None = None
        self.picture_is_current = True
        if request.payload is None:
            self._camera = None
            self.height, self.width = request.height or 0, request.width or 0
        else:
            self._camera = Camera(self._scene(request.payload), options=options)
            self.height, self.width = self._camera.height, self._camera.width
        self.observer = _observer_kind(request)(self.height, self.width, options=options)

    def ready(self) -> replies.Ready:
        return replies.Ready(
            frame=self.frame,
            height=self.height,
            width=self.width,
            allowance=self.observer.allowance,
            warning=self._warnings.pop() if self._warnings else None,
        )

    def advance(self, file: bytes | None) -> replies.Ready:
        if (file is None) != (self._camera is None):
            raise ProtocolError(
                "the advance message carries an image if and only if the open message did"
            )
        if self._camera and file is not None:
            self._camera.advance(self._scene(file))
        self._count_operations()
        self.observer.advance()
        self.frame += 1
        self._last, self.picture_is_current = None, True
        return self.ready()

    def expose(self, readout: Readout) -> replies.Glimpse | replies.Readout:
        """Read it from the server's camera, or else ask the client's."""
        seconds = self.link.seconds(Totals.of_readout(readout, first=self._last is None))
        if self.paced and seconds > MAX_GLIMPSE_SECONDS:
            raise OptionError(
                f"a glimpse of {readout.cost:,} pixels would take {seconds:.0f} s at this rate and "
                f"exposure; the limit is {MAX_GLIMPSE_SECONDS} s"
            )
        kind = replies.Glimpse if self._camera else replies.Readout
        carried = self._see(self._camera.read(readout)) if self._camera else readout
        return kind(
            payload=carried.to_bytes(),
            frame=self.frame,
            sensor=readout.sensor,
            samples=readout.count,
            pixels_read=readout.cost,
            share=readout.cost / (self.height * self.width),
            sensor_seconds=seconds,
        )

    def absorb(self, readout: Readout, answer: Samples) -> None:
        """Take in what the client's camera read."""
        samples = unpack_samples(answer.payload, readout)
        self._see(Glimpse(readout, samples, self.frame, answer.noise, answer.coding))

    def picture(self, view: View = "reconstruction") -> replies.Picture:
        if view == "reconstruction":
            picture, self.picture_is_current = self.observer.reconstruct(), True
            self._count_operations()
        elif self._last:
            picture = self._last.draw()
        else:
            raise OptionError("there is no glimpse of this frame to show yet")
        kind = self.request.format
        return replies.Picture(
            payload=encode(picture, kind), frame=self.frame, view=view, format=kind
        )

    def done(self, reason: replies.Reason) -> replies.Done:
        tracked = None if isinstance(self.observer, Observer) else self.observer.tracked
        sightings = tracked.sightings if tracked else None
        return replies.Done(frame=self.frame, reason=reason, sightings=sightings)

    def _scene(self, file: bytes) -> Picture:
        return load_scene(file, self._options, self._max_pixels, self._warnings.append)

    def _count_operations(self) -> None:
        """Add what the observer's networks have done since this was last called."""
        if isinstance(self.observer, Observer) and (done := self.observer.take_operations()):
            self.ledger.totals += Totals(operations=done)
            self._count(Totals(operations=done))

    def _see(self, glimpse: Glimpse) -> Glimpse:
        self.observer.see(glimpse)
        self._count_operations()
        self._count(self.ledger.record(glimpse.readout, self.frame))
        self._last, self.picture_is_current = glimpse, False
        return glimpse


def _observer_kind(request: Open) -> type[Observer | Tracker]:
    if request.track:
        from foveate.targeting.video import Tracker  # SciPy is optional, and slow to import

        return Tracker
    return VideoObserver if request.video else Observer
