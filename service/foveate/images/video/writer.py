"""Pictures as an H.264 video, through PyAV."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

from foveate import files
from foveate.arrays import Picture
from foveate.errors import OptionError, needs
from foveate.images.video.frames import Clip, is_high_definition

WRITTEN_SUFFIXES = (".mp4", ".mov", ".mkv")
_SLOWEST = Fraction(1, 1000)
_BT709, _BT601 = 1, 6
"""The matrix is the one that players assume for the size, since some of them read no tags."""


@contextmanager
def write_clip(path: Path, timing: Clip | Fraction) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that appends one frame to an H.264 video.

    `timing` is a steady rate, or a clip whose latest frame each picture stands for.
    """
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise OptionError(
            f"cannot write a video as {path}; expected one of {', '.join(WRITTEN_SUFFIXES)}"
        )
    with needs("video", "Writing video"):
        import av

    rate = timing.rate if isinstance(timing, Clip) else timing
    rate = max(rate, _SLOWEST).limit_denominator(1001)
    tick = 1 / (rate * math.ceil(1000 / rate))  # a millisecond or less, and whole ones to a frame
    written, last_tick, durations = 0, -1, dict[int | None, int]()
    reformatter = av.video.reformatter.VideoReformatter()

    def encode(frame: av.VideoFrame | None) -> None:
        for packet in stream.encode(frame):
            packet.duration = durations.pop(packet.pts)  # it says how long the last frame stays
            container.mux(packet)

    def append(picture: Picture) -> None:
        nonlocal written, last_tick
        if not written:
            codec.height, codec.width, _ = picture.shape
            odd = codec.height % 2 or codec.width % 2  # halved chroma needs even sides
            codec.pix_fmt = "yuv444p" if odd else "yuv420p"
            codec.colorspace = _BT709 if is_high_definition(codec.height, codec.width) else _BT601
        seconds, duration = float(written / rate), float(1 / rate)
        if isinstance(timing, Clip):
            seconds, duration = timing.seconds, timing.duration
        frame = reformatter.reformat(
            av.VideoFrame.from_ndarray(picture, "rgb24"),
            format=codec.pix_fmt,
            dst_colorspace=codec.colorspace,
            dst_color_range=codec.color_range,
        )
        frame.pts = last_tick = max(round(seconds / tick), last_tick + 1)
        frame.time_base, written = tick, written + 1
        durations[last_tick] = max(round(duration / tick), 1)
        encode(frame)

    try:
        with files.replacing(path) as draft, av.open(f"file:{draft}", "w") as container:
            quick = {"crf": "16", "preset": "ultrafast"}
            stream = container.add_stream("libx264", rate, quick)
            codec = stream.cctx
            codec.time_base, codec.color_range = tick, av.video.reformatter.ColorRange.MPEG
            codec.color_primaries = codec.color_trc = _BT709
            if isinstance(timing, Clip):
                codec.sample_aspect_ratio = timing.aspect
            yield append
            encode(None)
    except av.FFmpegError as error:
        raise OptionError(f"cannot write {path} as H.264: {error.strerror}") from error
