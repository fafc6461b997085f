"""Reading clips: a video file, an animated image, a folder of frames or a feed."""

import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ImageError, needs
from foveate.images import folders
from foveate.images.feeds import Feed, names_feed
from foveate.images.reader import (
    MAX_PIXELS,
    ImageSource,
    check_limits,
    open_image,
    python_warning,
    read_scene,
)
from foveate.images.stills.damage import refusing_damage
from foveate.images.stills.formats import SIGNATURE, format_of
from foveate.images.stills.raster import Warn
from foveate.images.video.frames import USUAL_RATE, Clip, Frame
from foveate.options import DEFAULTS, Options

if TYPE_CHECKING:
    from foveate.images.video.live import FeedClip

type FrameSource = Iterable[ImageSource] | str | os.PathLike[str] | Feed
"""Images, a feed, or the path of a video, an animation or a folder of frames."""
type _Read = Callable[[ImageSource], Picture]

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
"""Players show a frame for a tenth of a second if its milliseconds are at most these."""
_ONE_FILE = (bytes, bytearray, memoryview, io.IOBase)


def frames_of(frames: FrameSource, options: Options = DEFAULTS) -> Iterator[ImageSource]:
    """The frames one by one. The options say how to read those that are in files."""
    if isinstance(frames, Feed):
        with open_feed(frames, options) as feed:
            yield from feed.frames
    elif isinstance(frames, str | os.PathLike):
        with open_clip(frames, options) as clip:
            yield from clip.frames
    elif isinstance(frames, Image.Image):
        yield from Clip(_animation_frames(frames, _reader(options, python_warning))).frames
    elif isinstance(frames, _ONE_FILE) or getattr(frames, "shape", ())[2:] == (3,):
        raise ImageError(
            "expected a video's path or its frames, but got one image or a file's bytes"
        )
    elif not isinstance(frames, Iterable) and not hasattr(frames, "__getitem__"):
        raise ImageError(f"expected a video's path or its frames, got {type(frames).__name__}")
    else:
        yield from frames


@contextmanager
def open_feed(
    feed: Feed, options: Options = DEFAULTS, warn: Warn = python_warning
) -> Iterator[FeedClip]:
    """`warn` is told of each loss of a live feed, and once of damage that was concealed."""
    if options.mosaic:
        raise ImageError("a feed cannot be read as a raw mosaic; give a folder of frames")
    with needs("video", "Reading video"):
        from foveate.images.video.live import receiving
    with receiving(feed, warn, _once(warn)) as clip:
        yield clip


@contextmanager
def open_clip(
    path: str | os.PathLike[str], options: Options = DEFAULTS, warn: Warn = python_warning
) -> Iterator[Clip]:
    """`warn` is told once of dim deep samples, and of damage that a video's decoder concealed."""
    if isinstance(path, str) and names_feed(path) and not Path(path).exists():
        # Text may come from a stranger, so it never opens a connection or a camera.
        raise ImageError("a text is only ever a path; give this one as foveate.Feed(text)")
    path = Path(path)
    if path.is_dir():
        yield Clip(_folder_frames(path, _reader(options, warn)))
    elif _is_image(path):
        with open_image(path, every_frame=True) as image:
            yield Clip(_animation_frames(image, _reader(options, warn)))
    elif options.mosaic and path.exists():
        raise ImageError("a video file cannot be read as a raw mosaic; give a folder of frames")
    else:
        with needs("video", "Reading video"):
            from foveate.images.video.reader import open_video
        with open_video(path, _once(warn)) as clip:
            yield clip


def _reader(options: Options, warn: Warn) -> _Read:
    return partial(read_scene, bit_depth=options.bit_depth, mosaic=options.mosaic, warn=_once(warn))


def _once(warn: Warn) -> Warn:
    calls = itertools.count()
    return lambda message: None if next(calls) else warn(message)


def _is_image(path: Path) -> bool:
    """By its content, since many a ".gif" is a video. Motion JPEG starts as a still does."""
    if not path.is_file() or path.suffix.lower() in _MOTION_JPEG:
        return False
    with path.open("rb") as file:
        start = file.read(SIGNATURE)
    named_so = path.suffix.lower() in folders.SUFFIXES and not _VIDEO_START.match(start)
    return named_so or not start or format_of(start) is not None


def _folder_frames(folder: Path, read: _Read) -> Iterator[Frame]:
    """The images that lie least deep. Deeper ones are masks, results and the like."""
    found = folders.find_images(folder)
    depth = min(len(path.parts) for path in found)
    paths = [path for path in found if len(path.parts) == depth]
    if len({path.parent for path in paths}) > 1:
        raise ImageError(f"{folder} holds several folders of frames; name one of them")
    for n, path in enumerate(sorted(paths, key=natural_order)):
        try:
            picture = read(path)
        except ImageError as error:
            raise type(error)(f"{path}: {error}") from error
        yield Frame(picture, n / USUAL_RATE, 1 / USUAL_RATE)


def natural_order(path: Path) -> list[str | int]:
    """2.jpg comes before 10.jpg."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def _animation_frames(image: Image.Image, read: _Read) -> Iterator[Frame]:
    with refusing_damage(image.format):
        # A phone's JPEG may hold a depth or gain map, which is no second frame.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    # An animated PNG may start with a still for programs that cannot play it.
    first = 1 if count > 1 and getattr(image, "default_image", False) else 0
    start = Fraction()
    for n in range(first, count):
        with refusing_damage(image.format):
            image.seek(n)
        check_limits(image.height, image.width, MAX_PIXELS)
        picture = read(image)  # some formats give the times only once it is decoded
        if image.format == "AVIF":  # its durations are rounded, and their sum would drift
            start = Fraction(image.info["timestamp"], 1000)
        yield Frame(picture, start, duration := _duration(image))
        start += duration


def _duration(image: Image.Image) -> Fraction:
    milliseconds = Fraction(image.info.get("duration") or 0).limit_denominator(1000)
    if milliseconds <= _NO_DELAY.get(image.format or "", -1):
        return Fraction(1, 10)
    return milliseconds / 1000 or 1 / USUAL_RATE
