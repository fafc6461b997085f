"""Opening a video file and decoding its frames."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import cast

import av
from av import VideoCodecContext, VideoFrame, VideoStream
from av.container import InputContainer
from av.stream import Disposition

from foveate.errors import ImageError
from foveate.images.reader import MAX_PIXELS, check_limits
from foveate.images.stills.raster import Warn
from foveate.images.video.frames import Clip, Frame
from foveate.images.video.pixels import Converter
from foveate.images.video.timing import Timeline, exact
from foveate.images.video.truncation import Source, hevc_is_cut, packets_of

_OPTIONS = {
    "protocol_whitelist": "file",
    "merge_pmt_versions": "1",  # the parts of a joined transport stream may number streams anew
}
_UNPARSED = _OPTIONS | {"fflags": "+noparse+nofillin"}
_NO_VIDEO = Disposition.attached_pic | Disposition.timed_thumbnails
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders for these drop the alpha."""
_CODEC_START = re.compile(
    rb"\0\0\0\x01(?:(?P<h264>\x09)|(?P<hevc>\x46\x01))"
    rb"|\0\0\x01(?:(?P<mpeg2video>\xb3...)|(?P<mpeg4>\xb0))",
    re.DOTALL,
)
"""How each codec starts a key frame in a transport stream. MPEG-2 also states its size there."""


@contextmanager
def open_video(path: Path, warn: Warn) -> Iterator[Clip]:
    """`warn` is told of each frame whose damage the decoder concealed, as a player's does."""
    try:
        container = av.open(f"file:{path}", options=_OPTIONS)
    except (av.FFmpegError, OSError) as error:
        raise ImageError(f"cannot read {path} as a video: {error.strerror}") from error
    with ExitStack() as opened:
        opened.enter_context(container)
        with _refusing_damage(path):
            if container.format.name == "mpegts" and path.is_file() and _mixes_codecs(path):
                # FFmpeg's parser would lose frames where the codec changes.
                container = opened.enter_context(av.open(f"file:{path}", options=_UNPARSED))
        yield Clip(*frames_in(container, path, warn))


def frames_in(
    container: InputContainer, source: Source, warn: Warn
) -> tuple[Iterator[Frame], Fraction]:
    """The frames of the container's video, decoded as they are asked for, and their rate."""
    stream = _main_stream(source, container)
    timeline = Timeline(stream)
    return _frames(source, stream, timeline, warn), timeline.rate


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, EOFError) as error:
        cause = getattr(error, "strerror", error)
        # FFmpeg's own error holds the address, and with it any password.
        raise ImageError(f"the video {source} is cut short or damaged: {cause}") from None


def _mixes_codecs(path: Path) -> bool:
    """Whether the file is made of transport streams with different codecs.

    This pass also finds a cut in the sound, which only unparsed packets show.
    """
    with av.open(f"file:{path}", options=_UNPARSED) as container:
        starts = map(_CODEC_START.match, packets_of(_main_stream(path, container), path))
        return len({start.lastgroup for start in starts if start}) > 1


def _main_stream(source: Source, container: InputContainer) -> VideoStream:
    """The default stream, or else the largest. Cover art is no video."""
    streams = [each for each in container.streams.video if not each.disposition & _NO_VIDEO]
    if not streams:
        raise ImageError(f"{source} holds no video")
    if not (streams := [each for each in streams if each.cctx]):
        raise ImageError(f"the video {source} is in a codec that cannot be read here")
    stream = max(
        streams,
        key=lambda each: (
            Disposition.default in each.disposition,
            each.cctx.height * each.cctx.width,
        ),
    )
    check_limits(stream.cctx.height or 1, stream.cctx.width or 1, MAX_PIXELS)
    return stream


def _frames(source: Source, stream: VideoStream, timeline: Timeline, warn: Warn) -> Iterator[Frame]:
    converter, frame = Converter(stream), None
    aspect = exact(stream.sample_aspect_ratio) or Fraction(1)
    with _refusing_damage(source):
        for frame, decoder in _decoded(source, stream, timeline, warn):
            check_limits(frame.height, frame.width, MAX_PIXELS)
            if timeline.joinable and frame.key_frame:
                aspect = exact(decoder.sample_aspect_ratio) or Fraction(1)
            picture, shown_aspect = converter.shown(frame, aspect)
            yield Frame(picture, *timeline.place(frame, decoder.reorder_depth), shown_aspect)
    if frame is None:
        raise ImageError(f"the video {source} holds no frames")


def _decoded(
    source: Source, stream: VideoStream, timeline: Timeline, warn: Warn
) -> Iterator[tuple[VideoFrame, VideoCodecContext]]:
    """Each frame, with its decoder. Damage is concealed, except at the end, where it is a cut."""
    decoder, since_key_frame = _first_decoder(stream), list[bytes]()
    coding, started, damaged = None, False, False
    for packet in packets_of(stream, source):
        if damaged and started:
            warn("the video has a damaged frame, which is shown as a player shows it")
        # A joined stream may change its codec. At a new size, MPEG-2 would drop a frame.
        start = timeline.joinable and _CODEC_START.match(packet)
        if start and start.lastgroup and start[start.lastgroup] != coding:
            if coding or start.lastgroup != decoder.name:
                yield from zip(decoder.decode(None), repeat(decoder))
                decoder, since_key_frame = _new_decoder(start.lastgroup), []
            coding = start[start.lastgroup]
        timeline.note(packet)
        try:
            frames = decoder.decode(packet)
        except av.InvalidDataError:  # a recording may start before its first key frame
            if started and not timeline.joinable:
                raise
            damaged = True
            continue
        if timeline.joinable and decoder.name == "hevc":
            if packet.is_keyframe:
                since_key_frame.clear()
            since_key_frame.append(bytes(packet))
        started, damaged = started or bool(frames), any(map(_is_damaged, frames))
        yield from zip(frames, repeat(decoder))
    frames = decoder.decode(None)
    damaged = damaged or any(map(_is_damaged, frames))
    if damaged or (since_key_frame and hevc_is_cut(since_key_frame, decoder.extradata)):
        raise EOFError("its last frame is incomplete")
    yield from zip(frames, repeat(decoder))


def _is_damaged(frame: VideoFrame) -> bool:
    return frame.is_corrupt or bool(frame.decode_error_flags)


def _first_decoder(stream: VideoStream) -> VideoCodecContext:
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and stream.cctx.name in _ALPHA_DECODERS:
        return _new_decoder(_ALPHA_DECODERS[stream.cctx.name])
    return stream.cctx


def _new_decoder(name: str) -> VideoCodecContext:
    return cast(VideoCodecContext, av.CodecContext.create(name, "r"))
