"""Finding out that a video was cut short, since FFmpeg takes a file's end for the video's end.

Mostly FFmpeg marks the last packet or frame as corrupt. In some containers it drops that packet
without a word, and there the file's structure must show the cut.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av import Packet, VideoStream

type Source = Path | str
"""A video's file, or else the name by which messages call it."""

_SLACK_SECONDS = 0.5
_STATE_THEIR_LENGTH = ("mov", "flv", "ivf", "mxf", "rm")
"""Containers that state a duration at their start, and may then stop after any packet."""


def packets_of(stream: VideoStream, source: Source) -> Iterator[Packet[Any]]:
    """The stream's packets. Raises `EOFError` for a cut file, as soon as the cut shows."""
    container, kind = stream.container, stream.container.format.name.partition(",")[0]
    assert isinstance(container, av.container.InputContainer)
    if kind in _IS_CUT and isinstance(source, Path) and source.is_file():
        with (
            source.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if _IS_CUT[kind](data):
                raise EOFError("its end is missing")
    end, last_is_corrupt = 0.0, {}
    for packet in container.demux():
        if packet.size:
            last_is_corrupt[packet.stream_index] = packet.is_corrupt
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                yield packet
    indexed_size = sum(entry.pos + entry.size for entry in stream.index_entries[-1:])
    if any(last_is_corrupt.values()) or 0 < (container.size or 0) < indexed_size:
        raise EOFError("its end is missing")
    stated = (container.duration or 0) / av.time_base
    slack = max(_SLACK_SECONDS, 2 / float(stream.guessed_rate or 1))
    if kind in _STATE_THEIR_LENGTH and 0 < end < stated - slack:
        raise EOFError(f"it ends at {end:.1f} s of {stated:.1f} s")


def hevc_is_cut(since_key_frame: list[bytes], extradata: bytes | None) -> bool:
    """Its decoder reports no cut. But a whole frame decodes the same whatever bytes follow it."""

    def last_frames(following: bytes) -> list[bytes]:
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata = extradata
        *earlier, last = since_key_frame
        for data in earlier:
            decoder.decode(Packet(data))
        frames = decoder.decode(Packet(last + following)) + decoder.decode(None)
        return [frame.to_ndarray(format="gray").tobytes() for frame in frames]

    return last_frames(b"") != last_frames(b"\xa5" * 4096)


def _matroska(data: mmap.mmap) -> bool:
    """Each element states its size. A live recording leaves it open, and its children follow."""
    at = 0
    while at < len(data) and data[at]:
        is_segment = data[at : at + 4] == b"\x18\x53\x80\x67"
        at += 9 - data[at].bit_length()  # leading zero bits give the width of the name
        if at >= len(data):
            return True
        width = 9 - data[at].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(data[at : at + width]) & unknown
        at += width if size == unknown else width + size
        if is_segment and size != unknown:
            break
    return at > len(data)


def _avi(data: mmap.mmap) -> bool:
    """Each RIFF chunk states its size, unless the file was written to a pipe."""
    at = 0
    while data[at : at + 4] == b"RIFF" and data[at + 4 : at + 8] != b"\xff" * 4:
        at += 8 + int.from_bytes(data[at + 4 : at + 8], "little")
    return at > len(data)


def _asf(data: mmap.mmap) -> bool:
    """The header's File Properties object states the size of the file."""
    at = data.find(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
    return at > 0 and int.from_bytes(data[at + 40 : at + 48], "little") > len(data)


def _flv(data: mmap.mmap) -> bool:
    """Each tag states the size of its data, around which lie 15 more bytes."""
    at = 13
    while at < len(data) and data[at] in (8, 9, 18):  # sound, video, metadata
        at += 15 + int.from_bytes(data[at + 1 : at + 4])
    return at > len(data)


def _ogg(data: mmap.mmap) -> bool:
    """A page states how many segments it has, and then the size of each."""
    at = 0
    while data[at : at + 4] == b"OggS":
        table_end = at + 27 + sum(data[at + 26 : at + 27])
        at = table_end + sum(data[at + 27 : table_end])
    return at > len(data)


def _transport_stream(data: mmap.mmap) -> bool:
    """Packets have one size and start with "G". In M2TS, 4 bytes of time come before that."""
    tail = data[-16 * 204 :]
    marks = (tail[-last::-size] for size, last in ((188, 188), (192, 188), (204, 204)))
    padded = not any(tail[-16:])  # some recorders end a file with zeros
    return not padded and all(set(each) != {ord("G")} for each in marks)


def _y4m(data: mmap.mmap) -> bool:
    """All frames have one size, so the last is as long as the first."""
    first = data.find(b"\nFRAME") + 1
    second = data.find(b"FRAME\n", first + 1)
    return second > 0 and (len(data) - first) % (second - first) != 0


def _motion_jpeg(data: mmap.mmap) -> bool:
    """The last start-of-image marker needs an end-of-image marker."""
    return data.rfind(b"\xff\xd8") > data.rfind(b"\xff\xd9")


_IS_CUT = {
    "matroska": _matroska,
    "avi": _avi,
    "asf": _asf,
    "flv": _flv,
    "ogg": _ogg,
    "mpegts": _transport_stream,
    "yuv4mpegpipe": _y4m,
    "mjpeg": _motion_jpeg,
    "jpeg_pipe": _motion_jpeg,
}
