from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import foveate
from foveate.evaluation import evaluate
from foveate.images.clips import frames_of
from foveate.images.video.writer import write_clip
from tests.evaluation.test_savings import Contrast


@pytest.fixture
def frames(photo):
    return [photo[40:104, n : n + 64] for n in range(80, 91)]


def kept(frames, preset):
    results = foveate.reconstruct_video(frames, 0.05, preset)
    return np.mean([min(r.image.std() / f.std(), 1) for r, f in zip(results, frames, strict=True)])


def test_a_video_is_measured_through_the_observer_that_remembers(frames, tmp_path):
    with write_clip(path := tmp_path / "clip.mp4", Fraction(10)) as append:
        for frame in frames:
            append(frame)
    (tmp_path / "broken.mp4").write_bytes(b"?")

    report = evaluate(tmp_path, Contrast(), limit=9, keep=0.5, budgets=[0.05], presets=["default"])

    played = list(frames_of(path))[:9]
    assert report.row("default", 0.05).kept.value == pytest.approx(kept(played, "default"))
    assert (report.images, report.setup["video"]) == (9, True)
    assert ["broken.mp4" in line for line in report.failures] == [True]
    assert report.losses[0].scene.startswith("clip.mp4, frame ")


def test_a_folder_of_frames_is_played_in_order_and_past_a_bad_frame(frames, tmp_path):
    for n, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"{n}.png")
    (tmp_path / "4.png").write_bytes(b"?")

    report = evaluate(tmp_path, Contrast(), video=True)

    good = frames[:4] + frames[5:]
    assert report.row("default", 0.05).kept.value == pytest.approx(kept(good, "default"))
    assert (report.images, len(report.failures)) == (10, 1)
