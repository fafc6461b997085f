import json
from fractions import Fraction

import numpy as np
import pytest

from foveate.images.clips import open_clip
from foveate.images.video.writer import write_clip
from foveate.papers.tracking.experiments import EXPERIMENTS
from foveate.targeting.video import track_video
from tests.programs import foveate
from tests.targeting.clips import crossing, true_corners


@pytest.fixture
def folder(tmp_path):
    with write_clip(tmp_path / "clip.mp4", Fraction(10)) as append:
        for frame in crossing(20):
            append(frame)
    (tmp_path / "broken.mp4").write_bytes((tmp_path / "clip.mp4").read_bytes()[:3000])
    return tmp_path


def test_the_headline_case_beats_the_uniform_camera_on_half_its_bandwidth():
    report = json.loads(foveate("track", "--json").stdout)
    assert report["mean_error"] < report["binned_mean_error"] < report["uniform_mean_error"]
    assert report["relative_bandwidth"] == pytest.approx(0.52, abs=0.005)


def test_even_bins_get_the_bandwidth_of_the_camera_that_they_rival():
    done = foveate("track", "--model", "extended", "--runs", 2, "--json")
    ours, _, binned = json.loads(done.stdout)["cameras"]
    assert binned["relative_bandwidth"] == pytest.approx(ours["relative_bandwidth"])


def test_an_experiment_writes_a_table_and_a_plot(tmp_path):
    done = foveate("track", "--experiment", "bandwidth", "--runs", 2, "--json", cwd=tmp_path)
    rows = json.loads(done.stdout)["bandwidth"]
    assert len((tmp_path / "track-bandwidth.csv").read_text().splitlines()) == len(rows) + 1
    assert (tmp_path / "track-bandwidth.png").exists()


def test_the_help_names_every_experiment():
    line = next(x for x in foveate("track", "--help").stdout.splitlines() if "--experiment" in x)
    assert all(name in line for name in EXPERIMENTS)


def test_a_plan_keeps_to_its_bandwidth():
    plan = json.loads(foveate("track", "--plan", 5e5, "--targets", 6, "--json").stdout)
    assert plan["rate"] * 256**2 / plan["df"] ** 2 < plan["bandwidth"] <= 5e5


def test_a_video_gives_mot_text_and_an_annotated_video(folder):
    report = json.loads(foveate("track", "clip.mp4", "--json", cwd=folder).stdout)
    assert (report["frames"], report["tracks"]) == (20, 2)
    assert report["share"] <= report["options"]["budget"] == 0.03
    rows = np.loadtxt(folder / report["mot"], delimiter=",")
    last = np.array(sorted(rows[rows[:, 0] == 20, 2:4].tolist()))
    assert last == pytest.approx(true_corners(19) + 1, abs=4)
    with open_clip(folder / report["video"]) as clip:
        assert (len(list(clip.frames)), clip.rate) == (20, 10)


def test_the_options_reach_the_tracker(folder):
    flags = "--budget", 0.2, "--preset", "uniform", "--noise", 9, "--seed", 3
    foveate("track", "clip.mp4", "--no-annotate", *flags, cwd=folder)
    frames = track_video(folder / "clip.mp4", 0.2, "uniform", noise=9, seed=3)
    assert (folder / "clip.tracks.txt").read_text() == "".join(each.mot() for each in frames) != ""


def test_a_detector_is_loaded_by_name(folder):
    (folder / "mine.py").write_text("def corner(view):\n    return [(0, 0, 10, 20)]\n")
    foveate("track", "clip.mp4", "--detector", "mine:corner", "--no-annotate", cwd=folder)
    assert (folder / "clip.tracks.txt").read_text().startswith("3,1,1.00,1.00,10.00,20.00,")
    assert not (folder / "clip.tracks.mp4").exists()


def test_a_detector_of_pictures_runs_on_some_frames_and_for_some_classes(folder):
    (folder / "mine.py").write_text(
        "def find(picture):\n"
        "    print(picture.shape, file=open('calls', 'a'))\n"
        "    return [(0, 0, 10, 20, 0.95, 'cat'), (50, 50, 70, 70, 0.95, 'dog')]\n"
    )
    flags = "--detector", "mine:find", "--every", 8, "--label", "cat", "--no-annotate"
    foveate("track", "clip.mp4", *flags, cwd=folder)
    assert (folder / "calls").read_text() == 3 * "(243, 325, 3)\n"
    rows = np.loadtxt(folder / "clip.tracks.txt", delimiter=",")
    assert rows[:, :6] == pytest.approx(
        np.array([(n + 1, 1, 1, 1, 10, 20) for n in range(20)]), abs=2
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("broken.mp4", "cannot read broken.mp4 as a video"),
        ("clip.mp4 --budget 7", "budget must be"),
        ("--experiment bandwidth --df 8", "--df does not apply"),
        ("--radius 20", "--radius does not apply to the simplified model"),
        ("clip.mp4 --detector foveate:Camera", "cannot load the detector"),
        ("clip.mp4 --every 2", "--every does not apply to background subtraction"),
        ("--targets 0", "targets must be"),
    ],
)
def test_errors_name_their_cause_and_leave_no_files(folder, arguments, cause):
    done = foveate("track", *arguments.split(), cwd=folder)
    assert done.returncode
    assert cause in done.stderr
    assert len(list(folder.iterdir())) == 2


def test_a_profile_adds_the_frame_rate_and_the_energy(folder):
    flags = "clip.mp4", "--no-annotate", "--profile", "multi-window"
    assert "the preset uniform" in foveate("track", *flags, cwd=folder).stderr
    assert not (folder / "clip.tracks.txt").exists()
    flags += "--preset", "uniform", "--bit-depth", 8
    report = json.loads(foveate("track", *flags, "--json", cwd=folder).stdout)
    assert report["energy"]["readout"] == pytest.approx(50e-12 * report["pixels_read"])
    assert report["frame_rate"] > report["uniform_frame_rate"]
    assert (
        f"{report['frame_rate']:.1f} frames a second" in foveate("track", *flags, cwd=folder).stdout
    )
