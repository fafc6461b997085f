"""Clips in and out: video files through PyAV, and every frame of an animated image."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from foveate import files
from foveate.arrays import Picture
from foveate.errors import ImageError, OptionError
from foveate.extras import needs
from foveate.images import folders
from foveate.images.reader import MAX_PIXELS, check_limits, damage_named, open_image, read_scene

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv"})
WRITTEN_SUFFIXES = (".mp4", ".mov", ".mkv")
_USUAL_RATE = Fraction(25)


@dataclass(frozen=True)
class Clip:
    """Frames that are decoded as they are asked for, and how many pass in a second."""

    frames: Iterator[Picture]
    rate: Fraction


@contextmanager
def open_clip(path: str | os.PathLike[str]) -> Iterator[Clip]:
    opener = _open_animation if Path(path).suffix.lower() in folders.SUFFIXES else _open_video
    with opener(Path(path)) as clip:
        yield clip


@contextmanager
def _open_animation(path: Path) -> Iterator[Clip]:
    with open_image(path) as image:

        def frames() -> Iterator[Picture]:
            with damage_named(image.format):
                for n in range(getattr(image, "n_frames", 1)):
                    image.seek(n)
                    check_limits(image.height, image.width, MAX_PIXELS)
                    yield read_scene(image)

        read_scene(image)  # some formats give a frame's duration only once it is decoded
        duration = round(image.info.get("duration") or 0)
        yield Clip(frames(), Fraction(1000, duration) if duration else _USUAL_RATE)


@contextmanager
def _open_video(path: Path) -> Iterator[Clip]:
    with needs("video", "Reading video"):
        import av

    def frames() -> Iterator[Picture]:
        try:
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise ImageError(f"the video {path} is cut short or damaged")
                for frame in packet.decode():
                    check_limits(frame.height, frame.width, MAX_PIXELS)
                    yield read_scene(
                        np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    )
        except av.FFmpegError as error:
            raise ImageError(
                f"the video {path} is cut short or damaged: {error.strerror}"
            ) from error

    try:
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
    except (av.FFmpegError, OSError) as error:
        raise ImageError(f"cannot read {path} as a video: {error.strerror}") from error
    with container:
        if not container.streams.video:
            raise ImageError(f"{path} holds no video")
        stream = container.streams.video[0]
        yield Clip(frames(), stream.average_rate or _USUAL_RATE)


@contextmanager
def write_clip(path: Path, rate: Fraction) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that appends one frame to an H.264 video."""
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise OptionError(
            f"cannot write a video as {path}; expected one of {', '.join(WRITTEN_SUFFIXES)}"
        )
    with needs("video", "Writing video"):
        import av

    def append(picture: Picture) -> None:
        if not stream.codec_context.is_open:
            stream.height, stream.width, _ = picture.shape
            odd = stream.height % 2 or stream.width % 2  # halved chroma needs even sides
            stream.pix_fmt = "yuv444p" if odd else "yuv420p"
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))

    with files.replacing(path) as draft, av.open(f"file:{draft}", "w") as container:
        stream = container.add_stream(
            "libx264", rate.limit_denominator(65535), {"crf": "16", "preset": "ultrafast"}
        )
        yield append
        container.mux(stream.encode())
