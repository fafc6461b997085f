"""Finding out from a video's packets that it was cut short, where its structure cannot show it."""

from typing import Any

import av
from av import Packet, VideoStream
from av.container import InputContainer

_SLACK_SECONDS = 0.5
_STATE_THEIR_LENGTH = ("flv", "ivf", "mxf", "rm")
"""Containers that state a duration at their start, and may then stop after any packet."""


class Ending:
    """Note each packet of every stream, and then ask whether they ended early."""

    def __init__(self, container: InputContainer, stream: VideoStream, joinable: bool) -> None:
        self._stream = stream
        self._seconds = 0.0
        self._stated_seconds = 0.0
        if container.format.name in _STATE_THEIR_LENGTH:
            self._stated_seconds = (container.duration or 0) / av.time_base
        self._last_is_corrupt: dict[int, bool] = {}
        # The decoders of other codecs report a frame that lacks its end.
        self._is_open_hevc = joinable and stream.cctx.name == "hevc"
        self._since_key_frame: list[bytes] = []

    def note(self, packet: Packet[Any]) -> None:
        self._last_is_corrupt[packet.stream_index] = packet.is_corrupt
        if self._stated_seconds and packet.pts is not None:
            end = (packet.pts + (packet.duration or 0)) * packet.time_base
            self._seconds = max(self._seconds, float(end))
        if self._is_open_hevc and packet.stream is self._stream:
            if packet.is_keyframe:
                self._since_key_frame.clear()
            self._since_key_frame.append(bytes(packet))

    def is_early(self) -> bool:
        slack = max(_SLACK_SECONDS, 2 / float(self._stream.guessed_rate or 1))
        return (
            any(self._last_is_corrupt.values())
            or 0 < self._seconds < self._stated_seconds - slack
            or (bool(self._since_key_frame) and self._reads_past_the_end())
        )

    def _reads_past_the_end(self) -> bool:
        """A whole frame decodes the same whatever bytes follow it."""
        return self._last_frames(b"") != self._last_frames(b"\xa5" * 4096)

    def _last_frames(self, following: bytes) -> list[bytes]:
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata = self._stream.cctx.extradata
        *earlier, last = self._since_key_frame
        for data in earlier:
            decoder.decode(Packet(data))
        frames = decoder.decode(Packet(last + following)) + decoder.decode(None)
        return [frame.to_ndarray(format="gray").tobytes() for frame in frames]
