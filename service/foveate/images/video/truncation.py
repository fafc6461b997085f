"""Finding out from a container's structure that its file was cut short.

FFmpeg takes the end of a file for the end of the video, so a cut between two frames passes it.
"""

import mmap
import re
from collections.abc import Callable
from pathlib import Path

type FileBytes = mmap.mmap


def is_cut_short(path: Path, format_name: str) -> bool:
    """`format_name` is FFmpeg's name for the container. False where nothing shows a cut."""
    if format_name not in _CHECKS or not path.is_file():
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _CHECKS[format_name](data)


def _mp4(data: FileBytes) -> bool:
    """Each box states its size. Phones append data that is no box, so only known boxes count."""
    at, kind = 0, b""
    while at + 8 <= len(data):
        size, kind = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
        if size == 1:
            size = int.from_bytes(data[at + 8 : at + 16])
        if size < 8:  # the box runs to the end of the file
            return False
        at += size
    return kind == b"moof" or (at > len(data) and kind in (b"mdat", b"moov"))


def _matroska(data: FileBytes) -> bool:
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


def _avi(data: FileBytes) -> bool:
    """Each RIFF chunk states its size, unless the file was written to a pipe."""
    at = 0
    while data[at : at + 4] == b"RIFF" and data[at + 4 : at + 8] != b"\xff" * 4:
        at += 8 + int.from_bytes(data[at + 4 : at + 8], "little")
    return at > len(data)


def _asf(data: FileBytes) -> bool:
    """The header's File Properties object states the size of the file."""
    at = data.find(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
    return at > 0 and int.from_bytes(data[at + 40 : at + 48], "little") > len(data)


def _flv(data: FileBytes) -> bool:
    """Each tag states the size of its data, around which lie 15 more bytes."""
    at = 13
    while at < len(data) and data[at] in (8, 9, 18):  # sound, video, metadata
        at += 15 + int.from_bytes(data[at + 1 : at + 4])
    return at > len(data)


def _ogg(data: FileBytes) -> bool:
    """A page states how many segments it has, and then the size of each."""
    at = 0
    while data[at : at + 4] == b"OggS":
        table_end = at + 27 + sum(data[at + 26 : at + 27])
        at = table_end + sum(data[at + 27 : table_end])
    return at > len(data)


def _transport_stream(data: FileBytes) -> bool:
    """Packets have one size and start with "G". In M2TS, 4 bytes of time come before that."""
    for size, before in (188, 0), (192, 4), (204, 0):
        tail = data[-16 * size :]
        for start in range(size):
            if set(tail[start::size][:-1]) == {ord("G")}:
                spare = (len(tail) - start + before) % size
                if not any(tail[len(tail) - spare :]):  # recorders may pad a file with zeros
                    return False
    return any(data[-188:])


def _program_stream(data: FileBytes) -> bool:
    """After the header of the last pack come packets that state their sizes."""
    at = data.rfind(b"\0\0\1\xba")
    if not 0 <= at < len(data) - 14:
        return at >= 0
    is_mpeg2 = data[at + 4] >> 6 == 1
    at += 14 + (data[at + 13] & 7) if is_mpeg2 else 12
    while re.match(b"\0\0\1[\xbb-\xff]", data[at : at + 4]):
        at += 6 + int.from_bytes(data[at + 4 : at + 6])
    return at > len(data)


def _y4m(data: FileBytes) -> bool:
    """All frames have one size, so the last is as long as the first."""
    first = data.find(b"\nFRAME") + 1
    second = data.find(b"FRAME\n", first + 1)
    return second > 0 and (len(data) - first) % (second - first) != 0


def _motion_jpeg(data: FileBytes) -> bool:
    """The last start-of-image marker needs an end-of-image marker."""
    return data.rfind(b"\xff\xd8") > data.rfind(b"\xff\xd9")


_CHECKS: dict[str, Callable[[FileBytes], bool]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "asf": _asf,
    "flv": _flv,
    "ogg": _ogg,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "yuv4mpegpipe": _y4m,
    "mjpeg": _motion_jpeg,
    "jpeg_pipe": _motion_jpeg,
}
