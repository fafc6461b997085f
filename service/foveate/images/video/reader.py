"""Opening a video file and decoding its frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av import VideoCodecContext, VideoFrame, VideoStream
from av.container import InputContainer
from av.stream import Disposition

from foveate.errors import ImageError
from foveate.images.reader import MAX_PIXELS, check_limits
from foveate.images.video import truncation
from foveate.images.video.ending import Ending
from foveate.images.video.frames import Frame
from foveate.images.video.pixels import Converter
from foveate.images.video.timing import Timeline, exact

_OPTIONS = {
    "protocol_whitelist": "file",
    "merge_pmt_versions": "1",  # the parts of a joined transport stream may number streams anew
}
_NO_VIDEO = Disposition.attached_pic | Disposition.timed_thumbnails
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders for these drop the alpha."""


class _DamageError(Exception):
    """Says what is wrong with the video, without its name."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[Iterator[Frame], Fraction]]:
    """Gives the frames, and how many pass in a second on average."""
    try:
        container = av.open(f"file:{path}", options=_OPTIONS)
    except (av.FFmpegError, OSError) as error:
        raise ImageError(f"cannot read {path} as a video: {error.strerror}") from error
    with container:
        if truncation.is_cut_short(path, container.format.name.partition(",")[0]):
            raise ImageError(f"the video {path} is cut short")
        stream = _main_stream(path, container)
        timeline = Timeline(stream)
        yield _frames(path, container, stream, timeline), timeline.rate


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    """The default stream, or else the largest. Cover art is no video."""
    streams = [each for each in container.streams.video if not each.disposition & _NO_VIDEO]
    if not streams:
        raise ImageError(f"{path} holds no video")
    if not (streams := [each for each in streams if each.cctx]):
        raise ImageError(f"the video {path} is in a codec that cannot be read here")
    stream = max(
        streams,
        key=lambda each: (
            Disposition.default in each.disposition,
            each.cctx.height * each.cctx.width,
        ),
    )
    check_limits(stream.cctx.height or 1, stream.cctx.width or 1, MAX_PIXELS)
    return stream


def _decoder(stream: VideoStream) -> VideoCodecContext:
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and stream.cctx.name in _ALPHA_DECODERS:
        decoder = av.CodecContext.create(_ALPHA_DECODERS[stream.cctx.name], "r")
        assert isinstance(decoder, VideoCodecContext)
        return decoder
    return stream.cctx


def _frames(
    path: Path, container: InputContainer, stream: VideoStream, timeline: Timeline
) -> Iterator[Frame]:
    converter, decoder, frame = Converter(stream), _decoder(stream), None
    aspect = exact(stream.sample_aspect_ratio) or Fraction(1)
    try:
        for frame in _decoded(container, stream, decoder, timeline):
            check_limits(frame.height, frame.width, MAX_PIXELS)
            if frame.is_corrupt or frame.decode_error_flags:
                raise _DamageError("a frame is incomplete")
            if timeline.joinable and frame.key_frame:
                aspect = exact(decoder.sample_aspect_ratio) or Fraction(1)
            picture, shown_aspect = converter.shown(frame, aspect)
            yield Frame(picture, *timeline.place(frame, decoder.reorder_depth), shown_aspect)
    except (av.FFmpegError, _DamageError) as error:
        cause = getattr(error, "strerror", error)
        raise ImageError(f"the video {path} is cut short or damaged: {cause}") from error
    if frame is None:
        raise ImageError(f"the video {path} holds no frames")


def _decoded(
    container: InputContainer, stream: VideoStream, decoder: VideoCodecContext, timeline: Timeline
) -> Iterator[VideoFrame]:
    ending = Ending(container, stream, timeline.joinable)
    started = not timeline.joinable
    for packet in container.demux():
        if not packet.size:
            continue
        ending.note(packet)
        # Each joint marks a packet as corrupt, so there only the decoder can tell.
        if packet.is_corrupt and not timeline.joinable:
            raise _DamageError("a packet is incomplete")
        if packet.stream is not stream:
            continue
        timeline.note(packet)
        try:
            frames = decoder.decode(packet)
        except av.InvalidDataError:
            if started:
                raise
            continue  # a recording of a broadcast starts before its first key frame
        started = started or bool(frames)
        yield from frames
    yield from decoder.decode(None)
    if ending.is_early():
        raise _DamageError("its end is missing")
