"""Video files are read as a player shows them."""

import itertools
from fractions import Fraction

import av
import numpy as np
import pytest

from foveate import FoveateError
from foveate.errors import ImageWarning
from foveate.images.clips import open_clip
from foveate.images.video.writer import write_clip

NOISE = np.random.default_rng(0).integers(256, size=(64, 128, 3), dtype=np.uint8)
PAN = [NOISE[:, n : n + 96].copy() for n in range(20)]
RED = 200, 40, 60
WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
"""Of red and blue in luma: BT.709, BT.601 and BT.2020."""
OPTIONS = {"libx265": {"x265-params": "log-level=none"}, "mpeg2video": {"bf": "2"}}
KINDS = [
    *[(suffix, "libx264") for suffix in ("h264", "avi", "ts", "m2ts", "mpg", "mp4", "mkv", "flv")],
    *[(suffix, "libx265") for suffix in ("hevc", "ts")],
    *[(suffix, "mpeg2video") for suffix in ("m2v", "ts", "mpg", "avi")],
    ("ivf", "libvpx"),
    ("wmv", "wmv2"),
    ("y4m", "rawvideo"),
]


def video(path, frames, codec="libx264", rate=30, stamps=None, turn=0, muxer=None, **settings):
    """`frames` are RGB arrays or PyAV's frames, and `settings` are the encoder's attributes."""
    frames = [
        av.VideoFrame.from_ndarray(each, "rgb24") if isinstance(each, np.ndarray) else each
        for each in frames
    ]
    with av.open(path, "w", options=muxer) as file:
        stream = file.add_stream(codec, rate, OPTIONS.get(codec))
        stream.cctx.height, stream.cctx.width = frames[0].height, frames[0].width
        for name, value in settings.items():
            setattr(stream.cctx, name, value)
        if turn:
            stream.set_display_rotation(turn)
        for frame, frame.pts in zip(frames, stamps or itertools.count(), strict=False):
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def joined(first, *rest):
    first.write_bytes(b"".join(path.read_bytes() for path in (first, *rest)))
    return first


def times(path):
    with open_clip(path) as clip:
        return [clip.seconds for _ in clip.frames]


def pictures(path):
    with open_clip(path) as clip:
        return list(clip.frames)


def flat(colour, height=64, width=96):
    return np.full((height, width, len(colour)), colour, np.uint8)


def copied(source, target):
    with open_clip(source) as clip, write_clip(target, clip) as append:
        for frame in clip.frames:
            append(frame)
    return target


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_frames_come_at_their_times_and_a_copy_lasts_as_long(tmp_path, suffix, codec):
    path = video(tmp_path / f"a.{suffix}", PAN, codec)
    assert times(path) == pytest.approx(np.arange(20) / 30, abs=0.001)
    with av.open(copied(path, tmp_path / "copy.mp4")) as copy:
        assert copy.duration / av.time_base == pytest.approx(20 / 30, abs=0.002)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_variable_rate_is_kept(tmp_path, suffix):
    stamps = [0, 1, 2, 9, 10, 40, 41, 43, 100]
    path = video(tmp_path / f"a.{suffix}", PAN, stamps=stamps)
    assert times(path) == pytest.approx(np.divide(stamps, 30), abs=0.001)


def test_a_pause_of_minutes_is_kept_where_it_cannot_be_a_joint(tmp_path):
    assert times(video(tmp_path / "a.mkv", PAN, stamps=[0, 9000])) == [0, 300]


@pytest.mark.parametrize("suffix", ["ts", "mpg"])
@pytest.mark.parametrize("restart", [0, 20, 9000])
def test_joined_streams_play_one_after_the_other(tmp_path, suffix, restart):
    first = video(tmp_path / f"a.{suffix}", PAN, max_b_frames=0)
    later = video(tmp_path / f"b.{suffix}", PAN, stamps=itertools.count(restart), max_b_frames=0)
    assert times(joined(first, later)) == pytest.approx(np.arange(40) / 30, abs=0.001)


def test_joined_streams_may_number_their_video_differently(tmp_path):
    later = video(tmp_path / "b.ts", PAN, muxer={"mpegts_start_pid": "768"})
    assert len(times(joined(video(tmp_path / "a.ts", PAN), later))) == 40


@pytest.mark.parametrize(
    ("codec", "later_codec"),
    [*itertools.permutations(["libx264", "libx265", "mpeg2video"], 2), ("mpeg2video",) * 2],
)
def test_joined_streams_may_differ_in_codec_and_size(tmp_path, codec, later_codec):
    first = video(tmp_path / "a.ts", [flat(RED)] * 20, codec)
    path = joined(first, video(tmp_path / "b.ts", [flat(RED[::-1], 128, 192)] * 20, later_codec))
    np.testing.assert_allclose(pictures(path), [flat(RED)] * 20 + [flat(RED[::-1])] * 20, atol=5)
    assert times(path) == pytest.approx(np.arange(40) / 30, abs=0.001)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_lost_packet_is_concealed_and_remarked_on(tmp_path, codec):
    path = video(tmp_path / "a.ts", [np.roll(NOISE, n * 999) ^ n * 9 for n in range(20)], codec)
    with av.open(path) as file:
        at = [packet.pos for packet in file.demux()][8] + 2 * 188
    whole = path.read_bytes()
    path.write_bytes(whole[:at] + whole[at + 5 * 188 :])
    with pytest.warns(ImageWarning, match="damaged frame"):
        assert len(times(path)) == 20


def test_a_transport_stream_cut_inside_its_sound_is_refused(tmp_path):
    with av.open(path := tmp_path / "a.ts", "w") as file:
        film = file.add_stream("libx264", 30, height=64, width=96)
        sound = file.add_stream("mp2", 48000, layout="mono")
        for picture in PAN:
            file.mux(film.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 96000), "i2"), "s16", "mono")
        silence.sample_rate, silence.pts = 48000, 0
        file.mux(film.encode() + sound.encode(silence) + sound.encode())
    assert len(times(path)) == 20
    path.write_bytes(path.read_bytes()[: -2 * 188])
    with pytest.raises(FoveateError, match="cut short"):
        times(path)


def test_a_raw_stream_may_change_its_rate(tmp_path):
    path = joined(video(tmp_path / "a.h264", PAN), video(tmp_path / "b.h264", PAN, rate=10))
    assert np.diff(times(path)) == pytest.approx([1 / 30] * 20 + [1 / 10] * 19)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_recording_may_start_between_key_frames(tmp_path, codec):
    whole = video(tmp_path / "a.ts", PAN, codec).read_bytes()
    (path := tmp_path / "late.ts").write_bytes(whole[len(whole) // 376 * 188 :] + whole)
    np.testing.assert_array_equal(pictures(path)[-20:], pictures(tmp_path / "a.ts"))


@pytest.mark.parametrize("suffix", ["ts", "h264"])
@pytest.mark.parametrize(
    ("height", "width", "aspect", "bar"), [(128, 192, 1, 0), (96, 48, 1, 32), (64, 48, 2, 0)]
)
def test_a_frame_of_another_shape_is_fitted_between_black_bars(
    tmp_path, suffix, height, width, aspect, bar
):
    first = video(tmp_path / f"a.{suffix}", [flat(RED)] * 5)
    white = [flat((255, 255, 255), height, width)] * 5
    later = video(tmp_path / f"b.{suffix}", white, sample_aspect_ratio=aspect)
    fitted = flat((0, 0, 0))
    fitted[:, bar : 96 - bar] = 255
    np.testing.assert_allclose(
        pictures(joined(first, later)), [flat(RED)] * 5 + [fitted] * 5, atol=4
    )


@pytest.mark.parametrize(("suffix", "codec"), [*KINDS, ("mjpeg", "mjpeg")])
def test_a_video_cut_inside_a_frame_is_refused(tmp_path, suffix, codec):
    kind = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    frames = [np.roll(NOISE, n * 999) ^ n * 37 for n in range(6)]
    path = video(tmp_path / f"a.{suffix}", frames, codec, pix_fmt=kind)
    whole = path.read_bytes()
    assert len(times(path)) == 6
    for share in (0.45, 0.6, 0.71):
        size = int(len(whole) * share)
        for end in {size, size - size % 188 * (suffix == "ts")}:
            path.write_bytes(whole[:end])
            with pytest.raises(FoveateError, match=r"cut short|as a video"):
                times(path)


@pytest.mark.parametrize(
    ("suffix", "muxer"),
    [
        ("mp4", {"movflags": "faststart"}),
        ("mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("mkv", {}),
        ("mkv", {"live": "1"}),
        ("avi", {}),
    ],
)
def test_a_video_that_lacks_only_its_last_frame_is_refused(tmp_path, suffix, muxer):
    path = video(tmp_path / f"a.{suffix}", PAN, muxer=muxer, max_b_frames=0)
    assert len(times(path)) == 20
    with av.open(path) as file:
        end = max(packet.pos or 0 for packet in file.demux())
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(FoveateError, match="cut short"):
        times(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_padding_after_a_whole_video_is_no_cut(tmp_path, suffix):
    path = video(tmp_path / f"a.{suffix}", PAN)
    path.write_bytes(path.read_bytes() + bytes(100))
    assert len(times(path)) == 20


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(("turn", "aspect"), [(90, "3/4"), (180, "4/3"), (270, "3/4")])
def test_a_quarter_turn_inverts_the_aspect_of_the_pixels(tmp_path, suffix, turn, aspect):
    path = video(tmp_path / f"a.{suffix}", PAN, turn=turn, sample_aspect_ratio=Fraction(4, 3))
    with av.open(copied(path, tmp_path / "copy.mp4")) as copy:
        assert str(copy.streams.video[0].sample_aspect_ratio) == aspect


@pytest.mark.parametrize(
    ("name", "codec", "kind"),
    [
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mov", "qtrle", "argb"),
    ],
)
def test_transparent_video_is_laid_on_white(tmp_path, name, codec, kind):
    pixels = flat((0, 0, 0, 255))
    pixels[:, :48, 3] = 0
    frame = av.VideoFrame.from_ndarray(pixels, "rgba")
    (picture,) = pictures(video(tmp_path / name, [frame], codec, turn=180, pix_fmt=kind))
    np.testing.assert_allclose(picture[32, [8, 88]], [[0] * 3, [255] * 3], atol=2)


def ycbcr(colour, matrix, full=False):
    """The codes that the standards give."""
    (red, green, blue), (kr, kb) = np.divide(colour, 255), WEIGHTS[matrix]
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    signal = luma, (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)
    black = 0 if full else 16, 128, 128
    return np.rint(np.multiply(signal, 255 if full else (219, 224, 224)) + black)


def planar(codes, height=64, width=96, kind="yuv420p"):
    frame = av.VideoFrame(width, height, kind)
    dtype = np.dtype("<u2" if "10" in kind else "u1")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // dtype.itemsize, code, dtype))
    return frame


SIZES = [(720, 1280, 1), (1280, 720, 1), (536, 1280, 1), (576, 720, 6), (640, 360, 6)]


@pytest.mark.parametrize(("height", "width", "matrix"), SIZES)
def test_the_size_of_an_untagged_video_tells_its_matrix(tmp_path, height, width, matrix):
    path = video(tmp_path / "a.mp4", [planar(ycbcr(RED, matrix), height, width)])
    np.testing.assert_allclose(pictures(path)[0][8, 8], RED, atol=3)


@pytest.mark.parametrize(("height", "width", "matrix"), SIZES)
def test_a_written_video_has_the_matrix_of_its_size_and_says_so(tmp_path, height, width, matrix):
    with write_clip(tmp_path / "a.mp4", Fraction(10)) as append:
        append(flat(RED, height, width))
    with av.open(tmp_path / "a.mp4") as file:
        (frame,) = file.decode(video=0)
    assert frame.colorspace == matrix
    codes = [bytes(plane)[0] for plane in frame.planes]
    np.testing.assert_allclose(codes, ycbcr(RED, matrix), atol=1)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", WEIGHTS)
@pytest.mark.parametrize("height", [64, 720])
def test_a_tagged_matrix_and_range_are_obeyed(tmp_path, height, matrix, full):
    frame = planar(ycbcr(RED, matrix, full), height, 2 * height)
    frame.colorspace, frame.color_range = matrix, 1 + full
    path = video(tmp_path / "a.mkv", [frame], "ffv1", colorspace=matrix, color_range=1 + full)
    np.testing.assert_allclose(pictures(path)[0][8, 8], RED, atol=3)


@pytest.mark.parametrize(("transfer", "reference_white"), [(16, 0.58), (18, 0.75), (1, 1)])
def test_white_in_ten_bits_is_near_white_also_in_pq_and_hlg(tmp_path, transfer, reference_white):
    kind = "yuv420p10le"
    frame = planar((64 + 876 * reference_white, 512, 512), kind=kind)
    frame.color_trc = transfer
    path = video(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt=kind, color_trc=transfer)
    (level,) = np.unique(pictures(path))
    assert level >= (255 if transfer == 1 else 235)


@pytest.mark.parametrize("kind", ["gray", "yuv420p", "yuvj420p", "yuv444p", "yuv420p10le"])
def test_grey_video_stays_exactly_grey_when_read_and_written(tmp_path, kind):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (32, 1))
    frame, codec = av.VideoFrame.from_ndarray(ramp, "gray"), "mjpeg" if "j" in kind else "ffv1"
    path = video(tmp_path / "a.mkv", [frame], codec, pix_fmt=kind)
    for source in (path, copied(path, tmp_path / "copy.mp4")):
        (picture,) = pictures(source)
        assert not np.ptp(picture, axis=2).any()
        np.testing.assert_allclose(picture[..., 0], ramp, atol=5)


def test_a_turn_inside_the_stream_holds_for_the_frames_after_it(tmp_path):
    top_white = flat((0, 0, 0), 64, 64)
    top_white[:32] = 255
    path = video(tmp_path / "a.h264", [top_white] * 4)
    plain = path.read_bytes()
    with av.open(path) as file:
        stream = file.streams.video[0]
        turn = av.BitStreamFilterContext(
            "h264_metadata=display_orientation=insert:rotate=90", stream
        )
        turned = b"".join(bytes(out) for each in file.demux() for out in turn.filter(each))
    path.write_bytes(plain + turned + plain)
    shown = [top_white] * 4 + [np.rot90(top_white)] * 4 + [top_white] * 4
    np.testing.assert_allclose(pictures(path), shown, atol=8)


def test_cover_art_is_no_video(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as file:
        for codec, kind, frames in ("png", "rgb24", [NOISE]), ("libx264", "yuv420p", PAN):
            stream = file.add_stream(codec, 30)
            stream.cctx.height, stream.cctx.width, _ = frames[0].shape
            stream.cctx.pix_fmt = kind
        art, film = file.streams
        art.disposition = av.stream.Disposition.attached_pic
        for stream, frames in (art, [NOISE]), (film, PAN):
            for frame in frames:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            file.mux(stream.encode())
    assert np.shape(pictures(path)) == np.shape(PAN)
