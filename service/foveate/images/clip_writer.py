"""Pictures as an H.264 video, through PyAV."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

from foveate import files
from foveate.arrays import Picture
from foveate.errors import OptionError
from foveate.extras import needs
from foveate.images.clips import Clip

WRITTEN_SUFFIXES = (".mp4", ".mov", ".mkv")
_SLOWEST = Fraction(1, 1000)
_BT601 = 6
"""The matrix by which PyAV converts RGB. Untagged, players take a large video for BT.709."""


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

    rate = max(timing.rate if isinstance(timing, Clip) else timing, _SLOWEST).limit_denominator(
        1001
    )
    tick = 1 / (rate * math.ceil(1000 / rate))  # a millisecond or less, and whole ones to a frame
    written, last_tick = 0, -1

    def append(picture: Picture) -> None:
        nonlocal written, last_tick
        if not written:
            codec.height, codec.width, _ = picture.shape
            odd = codec.height % 2 or codec.width % 2  # halved chroma needs even sides
            codec.pix_fmt = "yuv444p" if odd else "yuv420p"
        seconds = timing.seconds if isinstance(timing, Clip) else written / rate
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = last_tick = max(round(seconds / tick), last_tick + 1)
        frame.time_base, written = tick, written + 1
        container.mux(stream.encode(frame))

    try:
        with files.replacing(path) as draft, av.open(f"file:{draft}", "w") as container:
            quick = {"crf": "16", "preset": "ultrafast"}
            stream = container.add_stream("libx264", rate, quick)
            codec = stream.cctx
            codec.time_base, codec.colorspace = tick, _BT601
            if isinstance(timing, Clip):
                codec.sample_aspect_ratio = timing.aspect
            yield append
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise OptionError(f"cannot write {path} as H.264: {error.strerror}") from error
