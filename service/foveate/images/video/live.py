"""Reading a feed. A thread of its own receives the frames, so that a live one never backs up."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from queue import Empty, Full, Queue

import av
from av.container import InputContainer

from foveate.errors import ImageError
from foveate.images.feeds import Feed
from foveate.images.stills.raster import Warn
from foveate.images.video.frames import Clip, Frame
from foveate.images.video.reader import frames_in

BACKLOG = 8
"""The most frames that wait. It is enough for a network's jitter, and bounds the delay."""

SILENCE = 10.0
"""The seconds after which a source that sends nothing counts as lost."""

RETRY_SECONDS = 1.0
_POLL_SECONDS = 0.05

_NETWORK = {
    "protocol_whitelist": "http,https,tcp,tls,crypto",  # a playlist cannot name a local file
    "rtsp_transport": "tcp",  # UDP loses packets when the machine is busy
    "tls_verify": "1",
    "analyzeduration": "1000000",  # microseconds; the frames of that time arrive at once
}
_REFUSALS = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)


class FeedClip(Clip):
    """A clip that counts the frames that it has `dropped`, and how often it `reconnected`."""

    def __init__(self, receiver: _Receiver) -> None:
        self._receiver = receiver
        super().__init__(receiver.frames())
        self.rate, self.live = receiver.rate, receiver.live

    @property
    def dropped(self) -> int:
        return self._receiver.dropped

    @property
    def reconnected(self) -> int:
        return self._receiver.reconnected

    def stop(self) -> None:
        """End the clip after the present frame. Any thread or signal handler may call this."""
        self._receiver.stopped = True


@contextmanager
def receiving(feed: Feed, warn: Warn, warn_of_damage: Warn) -> Iterator[FeedClip]:
    """`warn` is told when a live feed is lost. One that never gave a frame is an error."""
    receiver = _Receiver(feed, warn, warn_of_damage)
    receiver.start()
    try:
        yield FeedClip(receiver)
    finally:
        receiver.stopped = True
        receiver.join(0.5)  # FFmpeg cannot be woken from waiting for a silent source


class _Receiver(threading.Thread):
    rate: Fraction

    def __init__(self, feed: Feed, warn: Warn, warn_of_damage: Warn) -> None:
        super().__init__(name="foveate-feed", daemon=True)
        self._feed, self._warn, self._warn_of_damage = feed, warn, warn_of_damage
        self.live = self.stopped = False
        self.dropped = self.reconnected = 0
        self._waiting = Queue[Frame](BACKLOG)
        self._fault: Exception | None = None
        self._began: float | None = None
        """The time of the first frame, on the monotonic clock."""
        self._end = Fraction()
        """When the latest frame ends, in seconds from the first."""
        self._connected = False

    def frames(self) -> Iterator[Frame]:
        while not self.stopped and (self.is_alive() or not self._waiting.empty()):
            with suppress(Empty):
                yield self._waiting.get(timeout=_POLL_SECONDS)
        if self._fault and not self.stopped:
            raise self._fault

    def run(self) -> None:
        try:
            while self._receive() and not self.stopped:
                time.sleep(RETRY_SECONDS)
        except Exception as error:  # it is raised again in the thread that takes the frames
            self._fault = error

    def _receive(self) -> bool:
        """Queue the frames of one connection, and say whether to make another."""
        reconnects, cause = self._feed.kind != "stdin", "it has ended"
        try:
            with _connect(self._feed) as container:
                for frame in self._timed_frames(container):
                    if self.stopped:
                        return False
                    self._queue(frame)
        except ImageError as error:
            if not (self.live and reconnects and self._end) or isinstance(error, _RefusedError):
                raise
            cause = str(error)
        if self.live and reconnects and self._connected and not self.stopped:
            self._warn(f"lost, and reconnecting until it is back: {cause}")
        self._connected = False
        return self.live and reconnects

    def _timed_frames(self, container: InputContainer) -> Iterator[Frame]:
        """After a loss, the frames go on from the present time."""
        frames, rate = frames_in(container, str(self._feed), self._warn_of_damage)
        if self._began is None:
            self.rate, self.live = rate, _is_live(self._feed, container)
        flags, kind = av.format.Flags(container.format.flags), container.format.name
        unstamped = av.format.Flags.no_timestamps in flags or kind == "mpjpeg"
        for frame in frames:
            self._began = self._began or time.monotonic()
            now = Fraction(round(1000 * (time.monotonic() - self._began)), 1000)
            if not self._connected:
                self.reconnected += bool(self._end)
                self._connected, offset = True, max(now, self._end)
            start = now if self.live and unstamped else offset + frame.start
            if self.live and kind == "hls":  # a playlist gives seconds of frames at a time
                time.sleep(max(float(start - now), 0))
            self._end = start + frame.duration
            yield replace(frame, start=start)

    def _queue(self, frame: Frame) -> None:
        """If the queue is full, a live feed drops its oldest frame and any other waits."""
        if self.live and self._waiting.full():
            with suppress(Empty):
                self._waiting.get_nowait()
                self.dropped += 1
        while not self.stopped:
            with suppress(Full):
                return self._waiting.put(frame, timeout=_POLL_SECONDS)
        return None


class _RefusedError(ImageError):
    """The server refused the password. Cameras lock an account that keeps trying."""


def _is_live(feed: Feed, container: InputContainer) -> bool:
    if feed.live is not None:
        return feed.live
    has_length = bool(container.duration) or (container.size or 0) > 0
    return feed.kind == "webcam" or (feed.kind == "address" and not has_length)


def _connect(feed: Feed) -> InputContainer:
    try:
        if feed.kind == "stdin":
            return av.open("fd:", options={"protocol_whitelist": "fd"})
        if feed.kind == "webcam":
            return _webcam(int(feed.name.removeprefix("webcam:")))
        return av.open(feed.location, options=_NETWORK, timeout=SILENCE)
    except (av.FFmpegError, OSError) as error:
        kind = _RefusedError if isinstance(error, _REFUSALS) else ImageError
        cause = "it does not answer" if isinstance(error, av.error.ExitError) else error.strerror
        raise kind(f"cannot read {feed} as a video: {cause}") from None  # FFmpeg's has the address


def _webcam(number: int) -> InputContainer:
    if sys.platform == "darwin":
        return av.open(f"{number}:none", "r", "avfoundation", {"framerate": "30"})
    if sys.platform == "win32":
        devices = av.device.enumerate_input_devices("dshow")
        names = [each.name for each in devices if "video" in each.media_types]
        if number >= len(names):
            raise ImageError(f"there is no webcam:{number}; the first is webcam:0")
        return av.open(f"video={names[number]}", "r", "dshow")
    return av.open(f"/dev/video{number}", "r", "v4l2")
