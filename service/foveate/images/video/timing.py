"""When a player shows each frame, whatever the stream's timestamps are worth."""

from collections import deque
from fractions import Fraction
from typing import Any

import av
from av import Packet, VideoFrame, VideoStream
from av.rational import AVRational

from foveate.images.video.frames import USUAL_RATE

_FASTEST = 1000
_LONGEST_PAUSE = Fraction(10)
"""In a stream that can be joined to another, FFmpeg takes a gap of more seconds for a joint."""


def exact(ratio: AVRational) -> Fraction | None:
    """None where FFmpeg does not know the ratio."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


class Timeline:
    """Note each packet as it goes to the decoder, and place each frame as it comes out.

    `joinable` streams have no header for the whole file, so `cat` can join them, and they may
    start at any point.
    """

    def __init__(self, stream: VideoStream) -> None:
        flags = av.format.Flags(stream.container.format.flags)
        raw = av.format.Flags.no_timestamps in flags
        self.joinable = raw or av.format.Flags.ts_discont in flags
        # FFmpeg makes up the stamps and average rate of a raw stream. For DV it gives 60,000.
        average = exact(stream.average_rate)
        if raw or not average or average > _FASTEST:
            average = exact(stream.guessed_rate)
        self.rate = average or USUAL_RATE
        self._stamped = not raw
        self._is_avi = stream.container.format.name == "avi"
        self._tick = exact(stream.time_base) or 1 / self.rate

        self._in_decoding_order = not self.joinable
        self._waiting = deque[int]()
        self._packet_stamp: int | None = None
        self._offset: Fraction | None = None
        self._stamp = self._start = self._duration = Fraction()

    def note(self, packet: Packet[Any]) -> None:
        """AVI, and any copy of a raw stream, stamp packets in the order of decoding.

        Their stamps never go back. They belong to the frames in the order that these come out.
        """
        stamp = packet.dts if self._is_avi else packet.pts
        if stamp is None or packet.is_discard or not self._in_decoding_order:
            return
        self._in_decoding_order = self._packet_stamp is None or stamp >= self._packet_stamp
        self._packet_stamp = stamp
        self._waiting.append(stamp)

    def place(self, frame: VideoFrame, reorder_depth: int) -> tuple[Fraction, Fraction]:
        """When the frame appears and how long it stays, in seconds from the first frame.

        One that has no stamp, or whose stamp starts anew, follows the frame before it.
        """
        stamp, start = self._stamp_of(frame, reorder_depth), self._start + self._duration
        if stamp is not None:
            gap = stamp - self._stamp
            jumps = self.joinable and gap > max(_LONGEST_PAUSE, 2 * self._duration)
            if self._offset is None or gap < 0 or jumps:
                self._offset = start - stamp
            if stamp + self._offset > self._start:
                start = stamp + self._offset
            self._stamp = stamp
        self._start = start
        self._duration = max(frame.duration, 0) * self._tick or 1 / self.rate
        return self._start, self._duration

    def _stamp_of(self, frame: VideoFrame, reorder_depth: int) -> Fraction | None:
        while len(self._waiting) > reorder_depth + 1:  # these packets gave no frame
            self._waiting.popleft()
        stamp = frame.pts
        if reorder_depth and self._in_decoding_order and self._waiting:
            stamp = self._waiting.popleft()
        return stamp * self._tick if self._stamped and stamp is not None else None
