import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from foveate import FoveateError, reconstruct_video
from foveate.images.clips import open_clip
from foveate.images.video.writer import write_clip
from tests.images.samples import GOOD, PHOTO, raw_png


def written(path, frames, rate=10):
    with write_clip(path, Fraction(rate)) as append:
        for frame in frames:
            append(frame)
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_whole_video_is_read_and_a_cut_one_is_refused(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(256, size=(40, 32, 48, 3), dtype=np.uint8)
    path = written(tmp_path / f"clip{suffix}", noise)
    with open_clip(path) as clip:
        assert [clip.seconds for _ in clip.frames] == pytest.approx(np.arange(40) / 10)

    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(FoveateError, match=r"cut short|as a video"), open_clip(path) as clip:
        list(clip.frames)


def test_a_copy_keeps_each_frames_time_and_states_its_colours(tmp_path):
    first, *rest = (Image.new("RGB", (32, 32), (30, 200, blue)) for blue in (40, 90, 140))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[2000, 50, 50])

    with open_clip(tmp_path / "a.gif") as clip, write_clip(tmp_path / "a.mp4", clip) as append:
        for frame in clip.frames:
            append(frame)

    with av.open(tmp_path / "a.mp4") as video:
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([0, 2, 2.05])
    assert frames[0].colorspace == 6
    np.testing.assert_allclose(frames[0].to_ndarray(format="rgb24")[0, 0], (30, 200, 40), atol=3)


def test_a_frame_that_stays_for_hours_is_written(tmp_path):
    assert len(scenes(written(tmp_path / "slow.mkv", [PHOTO] * 2, Fraction(1, 10_000)))) == 2


def test_a_video_without_frames_is_refused(tmp_path):
    path = encoded(tmp_path / "a.avi", PHOTO)
    header = path.read_bytes().partition(b"movi")[0][8:] + b"movi"
    path.write_bytes(b"RIFF" + len(header).to_bytes(4, "little") + header)
    with pytest.raises(FoveateError, match="no frames"):
        scenes(path)


def test_a_frame_that_the_encoder_refuses_is_an_error_that_leaves_no_file(tmp_path):
    with pytest.raises(FoveateError, match="cannot write"):
        written(tmp_path / "wide.mp4", [np.zeros((8, 17000, 3), np.uint8)])
    assert not list(tmp_path.iterdir())


def encoded(path, pixels, codec="png", kind="rgb24", prepare=lambda stream: None):
    with av.open(path, "w") as video:
        stream = video.add_stream(codec, 10, height=len(pixels), width=pixels.shape[1])
        stream.cctx.pix_fmt = kind
        prepare(stream)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, kind)) + stream.encode())
    return path


def scenes(source):
    return [result.image for result in reconstruct_video(source, 1)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_turned_and_mirrored_as_a_player_shows_it(tmp_path, turns, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    shown = np.rot90(PHOTO, turns)[:, :: -1 if mirrored else 1]
    np.testing.assert_array_equal(
        scenes(encoded(tmp_path / "a.mov", PHOTO, prepare=prepare)), [shown]
    )


def test_a_video_whose_title_is_not_utf8_is_read(tmp_path):
    def prepare(stream):
        stream.container.metadata["title"] = "cafe"

    path = encoded(tmp_path / "a.mov", PHOTO, prepare=prepare)
    before, title, after = path.read_bytes().partition(b"cafe")
    path.write_bytes(before + "café".encode("latin-1") + after)
    assert title
    np.testing.assert_array_equal(scenes(path), [PHOTO])


def test_a_copy_keeps_the_rate_and_the_shape_of_the_pixels(tmp_path):
    def prepare(stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)

    source = encoded(tmp_path / "a.mov", PHOTO, prepare=prepare)
    with open_clip(source) as clip, write_clip(tmp_path / "b.mp4", clip) as append:
        append(next(clip.frames))
    with open_clip(tmp_path / "b.mp4") as copy:
        assert (copy.rate, copy.aspect) == (10, Fraction(4, 3))


def test_a_videos_hidden_colours_never_show(tmp_path):
    clear = np.dstack((PHOTO, np.zeros(PHOTO.shape[:2], np.uint8)))
    assert np.min(scenes(encoded(tmp_path / "a.mov", clear, kind="rgba"))) == 255


def test_a_video_in_bt709_keeps_its_colours(tmp_path):
    green = np.full((3, 16, 16), [[[173]], [[42]], [[26]]], np.uint8)  # as BT.709 tabulates it
    with av.open(path := tmp_path / "a.mp4", "w") as video:
        stream = video.add_stream("libx264", 10, height=16, width=16, pix_fmt="yuv444p")
        stream.cctx.colorspace = 1
        video.mux(stream.encode(av.VideoFrame.from_ndarray(green, "yuv444p")) + stream.encode())
    np.testing.assert_allclose(scenes(path)[0][8, 8], (0, 255, 0), atol=2)


@pytest.mark.parametrize("name", ["clip", "clip.gif", "clip.mp4"])
def test_clips_are_known_by_content_whatever_their_name(tmp_path, name):
    path = written(tmp_path / "a.mp4", [PHOTO] * 3).rename(tmp_path / name)
    assert len(scenes(path)) == 3
    path.write_bytes(GOOD["JPEG turned 6"].file)
    assert [scene.shape for scene in scenes(path)] == [(100, 80, 3)]


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"])
def test_every_frame_of_an_animation_is_taken_but_a_photographs_side_picture_is_not(tmp_path, kind):
    (path := tmp_path / "clip").write_bytes(GOOD[f"{kind} of two frames"].file)
    with Image.open(path) as image:
        for source in (path, image):
            brightest = [scene[8, 8].argmax() for scene in scenes(source)]
            assert brightest == ([0] if kind == "MPO" else [0, 2])


def test_a_long_animation_is_read_to_its_end_and_a_cut_one_is_refused(tmp_path):
    start, _, rest = GOOD["GIF of two frames"].file.partition(b",\0\0\0\0")
    (path := tmp_path / "long.gif").write_bytes(start + (b",\0\0\0\0" + rest[:-1]) * 1500 + b";")
    with open_clip(path) as clip:
        assert sum(1 for _ in clip.frames) == 3000

    path.write_bytes(GOOD["GIF of two frames"].file[:-9])
    with Image.open(path) as image:
        for source in (path, image):
            with pytest.raises(FoveateError, match="cut short"):
                scenes(source)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"png ", b"what", "codec"),
        (raw_png(100, 80, 8, 2)[8:33], raw_png(8000, 8000, 8, 2)[8:33], "too large"),
    ],
)
def test_a_video_that_cannot_be_decoded_is_refused_by_name(tmp_path, old, new, cause):
    path = encoded(tmp_path / "a.mov", PHOTO)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(FoveateError, match=cause):
        scenes(path)


@pytest.mark.parametrize("source", [None, 7, PHOTO, b"GIF89a", io.BytesIO(b"GIF89a")])
def test_what_is_no_clip_is_refused_by_name(source):
    with pytest.raises(FoveateError, match="expected a video's path or its frames"):
        scenes(source)


def greys(*levels):
    return [Image.new("RGB", (32, 32), (level,) * 3) for level in levels]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_copy_shows_its_last_frame_for_as_long(tmp_path, suffix):
    first, *rest = greys(0, 90, 200)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[50, 50, 3000])
    path = tmp_path / f"a{suffix}"
    with open_clip(tmp_path / "a.gif") as clip, write_clip(path, clip) as append:
        for frame in clip.frames:
            append(frame)
    with av.open(path) as copy:
        assert copy.duration / av.time_base == pytest.approx(3.1)


@pytest.mark.parametrize(
    ("kind", "asked", "shown"),
    [("GIF", 0, 100), ("GIF", 10, 100), ("GIF", 20, 20), ("PNG", 12.5, 12.5), ("AVIF", 70, 70)],
)
def test_an_animation_is_timed_as_players_time_it(tmp_path, kind, asked, shown):
    first, *rest = greys(0, 90, 200)
    first.save(tmp_path / "a", kind, save_all=True, append_images=rest, duration=asked)
    with open_clip(tmp_path / "a") as clip:
        assert [clip.seconds * 1000 for _ in clip.frames] == pytest.approx([0, shown, 2 * shown])


def test_the_still_before_an_animated_png_is_no_frame(tmp_path):
    still, *frames = greys(0, 90, 200)
    still.save(tmp_path / "a.png", save_all=True, append_images=frames, default_image=True)
    np.testing.assert_array_equal(scenes(tmp_path / "a.png"), frames)


def test_a_folder_of_frames_is_a_video_in_natural_order(tmp_path):
    frames = greys(10, 20, 30, 40)
    (tmp_path / "masks").mkdir()
    for name in "masks/1.png", "f100.png":
        frames[3].resize((64, 64)).save(tmp_path / name)
    for name, frame in zip(("f1.png", "F2.bmp", "f10.png"), frames, strict=False):
        frame.save(tmp_path / name)
    np.testing.assert_array_equal(scenes(tmp_path), frames)

    (tmp_path / "f10.png").write_bytes(b"")
    with pytest.raises(FoveateError, match=r"f10\.png.*empty"):
        scenes(tmp_path)


def test_a_folder_of_several_clips_is_refused(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        Image.fromarray(PHOTO).save(tmp_path / name / "1.png")
    with pytest.raises(FoveateError, match="several folders"):
        scenes(tmp_path)
