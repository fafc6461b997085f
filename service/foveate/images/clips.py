"""Reading clips: video files through PyAV, and every frame of an animated image."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ImageError
from foveate.extras import needs
from foveate.images import folders
from foveate.images.reader import (
    MAX_PIXELS,
    SIGNATURE,
    ImageSource,
    check_limits,
    damage_named,
    format_of,
    open_image,
    read_scene,
)

if TYPE_CHECKING:
    from av import VideoFrame

type FrameSource = Iterable[ImageSource] | str | os.PathLike[str]
"""Images, or the path of a video or an animation."""

_MOTION_JPEG = (".mjpeg", ".mjpg")
SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv"}
    | {".ts", ".mts", ".m2ts", ".flv", ".3gp", ".ogv", *_MOTION_JPEG}
)
_USUAL_RATE = Fraction(25)
_SLACK_SECONDS = 0.5
_VIDEO_START = re.compile(rb"....ftyp|\x1aE\xdf\xa3", re.DOTALL)
"""MP4 and its kin, or Matroska and WebM."""
_ONE_FILE = (bytes, bytearray, memoryview, io.IOBase)


class Clip:
    """Frames that are decoded as they are asked for.

    `rate` is how many pass in a second on average, `seconds` is when the `latest` one is shown,
    and `aspect` is a pixel's width ÷ its height.
    """

    latest: Picture

    def __init__(
        self, timed: Iterator[tuple[Picture, float]], rate: Fraction, aspect: Fraction = Fraction(1)
    ) -> None:
        self.rate, self.aspect, self.seconds = rate, aspect, 0.0
        self.frames = self._frames(timed)

    def _frames(self, timed: Iterator[tuple[Picture, float]]) -> Iterator[Picture]:
        for self.latest, self.seconds in timed:
            yield self.latest


def frames_of(frames: FrameSource) -> Iterator[ImageSource]:
    if isinstance(frames, str | os.PathLike):
        with open_clip(frames) as clip:
            yield from clip.frames
    elif isinstance(frames, Image.Image):
        yield from (picture for picture, _ in _timed_frames(frames))
    elif isinstance(frames, _ONE_FILE) or getattr(frames, "shape", ())[2:] == (3,):
        raise ImageError(
            "expected a video's path or its frames, but got one image or a file's bytes"
        )
    elif not isinstance(frames, Iterable) and not hasattr(frames, "__getitem__"):
        raise ImageError(f"expected a video's path or its frames, got {type(frames).__name__}")
    else:
        yield from frames


@contextmanager
def open_clip(path: str | os.PathLike[str]) -> Iterator[Clip]:
    path = Path(path)
    with (_open_animation if _is_image(path) else _open_video)(path) as clip:
        yield clip


def _is_image(path: Path) -> bool:
    """By its content, since many a ".gif" is a video. Motion JPEG starts as a still does."""
    if not path.is_file() or path.suffix.lower() in _MOTION_JPEG:
        return False
    with path.open("rb") as file:
        start = file.read(SIGNATURE)
    named_so = path.suffix.lower() in folders.SUFFIXES and not _VIDEO_START.match(start)
    return named_so or not start or format_of(start) is not None


@contextmanager
def _open_animation(path: Path) -> Iterator[Clip]:
    with open_image(path, every_frame=True) as image:
        read_scene(image)  # some formats give a frame's duration only once it is decoded
        yield Clip(_timed_frames(image), 1 / _duration(image))


def _timed_frames(image: Image.Image) -> Iterator[tuple[Picture, float]]:
    seconds = Fraction()
    with damage_named(image.format):
        # A phone's JPEG may hold a depth or gain map, which is no second frame.
        for n in range(1 if image.format == "MPO" else getattr(image, "n_frames", 1)):
            image.seek(n)
            check_limits(image.height, image.width, MAX_PIXELS)
            yield read_scene(image), float(seconds)
            seconds += _duration(image)


def _duration(image: Image.Image) -> Fraction:
    return Fraction(round(image.info.get("duration") or 0), 1000) or 1 / _USUAL_RATE


@contextmanager
def _open_video(path: Path) -> Iterator[Clip]:
    with needs("video", "Reading video"):
        import av

    def timed() -> Iterator[tuple[Picture, float]]:
        cut, end, frame = f"the video {path} is cut short or damaged", 0.0, None
        try:
            for packet in container.demux():
                if packet.is_corrupt:
                    raise ImageError(cut)
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                for frame in stream.decode(packet) if packet.stream is stream else ():
                    check_limits(frame.height, frame.width, MAX_PIXELS)
                    yield _as_shown(frame), (frame.time or 0) - start
        except av.FFmpegError as error:
            raise ImageError(f"{cut}: {error.strerror}") from error
        if frame is None:
            raise ImageError(f"the video {path} holds no frames")
        # Some containers just stop where they were cut, and only their stated length shows it.
        stated = (container.duration or 0) / av.time_base
        if 0 < end < stated - max(_SLACK_SECONDS, 2 / float(rate)):
            raise ImageError(f"{cut}: it ends at {end:.1f} s of {stated:.1f} s")

    try:
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
    except (av.FFmpegError, OSError) as error:
        raise ImageError(f"cannot read {path} as a video: {error.strerror}") from error
    with container:
        if not container.streams.video:
            raise ImageError(f"{path} holds no video")
        stream = container.streams.video[0]
        if (codec := stream.cctx) is None:
            raise ImageError(f"the video {path} is in a codec that cannot be read here")
        check_limits(codec.height or 1, codec.width or 1, MAX_PIXELS)
        start = (container.start_time or 0) / av.time_base
        rate, aspect = (
            Fraction(ratio.numerator, ratio.denominator)
            for ratio in (stream.average_rate or _USUAL_RATE, stream.sample_aspect_ratio or 1)
        )
        yield Clip(timed(), rate, aspect)


def _as_shown(frame: VideoFrame) -> Picture:
    """The frame on white, turned and mirrored as its display matrix says."""
    clear = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
    pixels = frame.to_ndarray(format="rgba" if clear else "rgb24")
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        # The pixel at (x, y) is shown at (a·x + c·y, b·x + d·y).
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return read_scene(pixels)
