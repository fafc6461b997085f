from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from foveate import FoveateError
from foveate.images.clips import open_clip, write_clip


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


def test_a_frame_that_the_encoder_refuses_is_an_error_that_leaves_no_file(tmp_path):
    with pytest.raises(FoveateError, match="cannot write"):
        written(tmp_path / "wide.mp4", [np.zeros((8, 17000, 3), np.uint8)])
    assert not list(tmp_path.iterdir())
