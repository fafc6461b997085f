"""Reading clips: a video file, an animated image or a folder of frames."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path

from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ImageError, needs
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
from foveate.images.video.frames import USUAL_RATE, Frame

type FrameSource = Iterable[ImageSource] | str | os.PathLike[str]
"""Images, or the path of a video, an animation or a folder of frames."""

_MOTION_JPEG = (".mjpeg", ".mjpg")
SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".vob", ".wmv", ".asf"}
    | {".ts", ".mts", ".m2ts", ".flv", ".3gp", ".3g2", ".ogv", ".mxf", ".nut", ".dv"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".m1v", ".m2v", ".obu", ".ivf", ".y4m"}
    | {*_MOTION_JPEG}
)
_VIDEO_START = re.compile(rb"....ftyp|\x1aE\xdf\xa3", re.DOTALL)
"""MP4 and its kin, or Matroska and WebM."""
_NO_DELAY = {"GIF": 10, "PNG": 0, "WEBP": 0}
"""Players show a frame for a tenth of a second if it asks for at most so many milliseconds."""
_ONE_FILE = (bytes, bytearray, memoryview, io.IOBase)


class Clip:
    """Frames that are decoded as they are asked for, each fitted to the shape of the first.

    `rate` is how many pass in a second on average, and `aspect` is a pixel's width ÷ its height.
    The `latest` frame appears at `seconds`, and stays for `duration`.
    """

    latest: Picture

    def __init__(self, frames: Iterator[Frame], rate: Fraction | None = None) -> None:
        first = next(frames)
        self.rate, self.aspect = rate or 1 / first.duration, first.aspect
        self.seconds, self.duration = 0.0, float(first.duration)
        self.frames = self._pictures(chain([first], frames), *first.picture.shape[:2])

    def _pictures(self, frames: Iterator[Frame], height: int, width: int) -> Iterator[Picture]:
        for frame in frames:
            self.latest = frame.fitted(height, width, self.aspect)
            self.seconds, self.duration = float(frame.start), float(frame.duration)
            yield self.latest


def frames_of(frames: FrameSource) -> Iterator[ImageSource]:
    if isinstance(frames, str | os.PathLike):
        with open_clip(frames) as clip:
            yield from clip.frames
    elif isinstance(frames, Image.Image):
        yield from Clip(_animation_frames(frames)).frames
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
    if path.is_dir():
        yield Clip(_folder_frames(path))
    elif _is_image(path):
        with open_image(path, every_frame=True) as image:
            yield Clip(_animation_frames(image))
    else:
        with needs("video", "Reading video"):
            from foveate.images.video.reader import open_video
        with open_video(path) as (frames, rate):
            yield Clip(frames, rate)


def _is_image(path: Path) -> bool:
    """By its content, since many a ".gif" is a video. Motion JPEG starts as a still does."""
    if not path.is_file() or path.suffix.lower() in _MOTION_JPEG:
        return False
    with path.open("rb") as file:
        start = file.read(SIGNATURE)
    named_so = path.suffix.lower() in folders.SUFFIXES and not _VIDEO_START.match(start)
    return named_so or not start or format_of(start) is not None


def _folder_frames(folder: Path) -> Iterator[Frame]:
    """The images that lie least deep. Deeper ones are masks, results and the like."""
    found = folders.find_images(folder)
    depth = min(len(path.parts) for path in found)
    paths = [path for path in found if len(path.parts) == depth]
    if len({path.parent for path in paths}) > 1:
        raise ImageError(f"{folder} holds several folders of frames; name one of them")
    for n, path in enumerate(sorted(paths, key=_natural_order)):
        try:
            picture = read_scene(path)
        except ImageError as error:
            raise type(error)(f"{path}: {error}") from error
        yield Frame(picture, n / USUAL_RATE, 1 / USUAL_RATE)


def _natural_order(path: Path) -> list[str | int]:
    """2.jpg comes before 10.jpg."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def _animation_frames(image: Image.Image) -> Iterator[Frame]:
    start = Fraction()
    with damage_named(image.format):
        # A phone's JPEG may hold a depth or gain map, which is no second frame.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        # An animated PNG may start with a still for programs that cannot play it.
        first = 1 if count > 1 and getattr(image, "default_image", False) else 0
        for n in range(first, count):
            image.seek(n)
            check_limits(image.height, image.width, MAX_PIXELS)
            picture = read_scene(image)  # some formats give the times only once it is decoded
            if image.format == "AVIF":  # its durations are rounded, and their sum would drift
                start = Fraction(image.info["timestamp"], 1000)
            yield Frame(picture, start, duration := _duration(image))
            start += duration


def _duration(image: Image.Image) -> Fraction:
    milliseconds = Fraction(image.info.get("duration") or 0).limit_denominator(1000)
    if milliseconds <= _NO_DELAY.get(image.format or "", -1):
        return Fraction(1, 10)
    return milliseconds / 1000 or 1 / USUAL_RATE
