from fractions import Fraction

import numpy as np
import pytest

from foveate import Camera, FoveateError, Glimpse, Profile
from foveate.images.video.writer import write_clip
from foveate.targeting.video import Tracker, track_video
from foveate.targeting.video.tracks import MAX_TRACKS
from tests.targeting.clips import BACKGROUND, HEIGHT, WIDTH, crossing, true_corners


def corners(tracked):
    """Each track's corner, by its id."""
    return {each.id: (each.left, each.top) for each in tracked.sightings}


@pytest.mark.parametrize(
    ("budget", "preset"), [(0.02, "default"), (0.05, "default"), (0.05, "uniform"), (1, "default")]
)
def test_things_keep_their_ids_through_a_crossing_and_leave_no_ghost(budget, preset):
    frames = list(track_video(crossing(), budget, preset))
    ids = sorted(corners(frames[15]), key=corners(frames[15]).get)
    for n in (15, 47):
        assert len(frames[n].sightings) == 2
        found = np.array([corners(frames[n])[each] for each in ids])
        assert found == pytest.approx(true_corners(n), abs=4)
    assert all(f.glimpse.readout.cost <= budget * BACKGROUND.size / 3 for f in frames)


def test_foveae_lie_on_the_tracks():
    for n, frame in list(enumerate(track_video(crossing(), 0.03)))[15:]:
        for left, top in true_corners(n):
            assert (
                frame.glimpse.readout.choice[(top + HEIGHT // 2) // 8, (left + WIDTH // 2) // 8]
                == 2
            )


def test_a_still_scene_has_no_tracks():
    assert not any(frame.sightings for frame in track_video([BACKGROUND] * 12, noise=3))


def test_the_tracker_needs_nothing_but_glimpses_and_the_ledger_counts_them():
    camera, tracker = Camera(BACKGROUND), Tracker(243, 325)
    expected = list(track_video(crossing(16)))
    for frame, tracked in zip(crossing(16), expected, strict=True):
        camera.advance(frame)
        while readout := tracker.next_readout():
            tracker.see(Glimpse.from_bytes(camera.read(readout).to_bytes()))
        assert tracker.sightings == tracked.sightings
        tracker.advance()
    assert camera.ledger.pixels_read == sum(len(each.glimpse.samples) for each in expected)


def test_a_path_names_a_video(tmp_path):
    with write_clip(path := tmp_path / "clip.mp4", Fraction(10)) as append:
        for frame in crossing(3):
            append(frame)
    assert [tracked.glimpse.frame for tracked in track_video(path)] == [0, 1, 2]


def test_any_detector_will_do():
    def red(view):
        rows, columns = np.nonzero(view.picture()[..., 0] > 2.5 * view.picture()[..., 1] + 60)
        return [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]

    *_, last = track_video(crossing(12), detector=red)
    assert corners(last)[1] == pytest.approx(true_corners(11)[0], abs=3)
    assert last.mot().startswith("12,1,")


def test_a_crowd_cannot_heap_up_tracks_without_limit():
    crowd = [(x, y, x + 8, y + 8) for x in range(0, 320, 10) for y in range(0, 240, 10)]
    *_, last = track_video([BACKGROUND] * 3, detector=lambda view: crowd)
    assert len(last.sightings) == MAX_TRACKS < len(crowd)


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (9, 9)])
def test_tiny_frames_are_tracked_without_fault(size):
    frames = np.random.default_rng(0).integers(256, size=(5, *size, 3), dtype=np.uint8)
    assert len(list(track_video(frames, 0.5))) == 5


@pytest.mark.parametrize("answer", [None, "boxes", [(1, 2, 3)], [(0, 0, np.nan, 4)]])
def test_a_detectors_senseless_answer_is_named(answer):
    with pytest.raises(FoveateError, match="a detector must give N×4"):
        list(track_video(crossing(1), detector=lambda view: answer))


@pytest.mark.parametrize(
    ("profile", "preset"),
    [
        (Profile(colour_filter="monochrome"), "default"),
        (Profile(electrons=1000, read_noise=3), "default"),
        ("superpixel", "default"),
        ("dual-stream", "uniform"),
        ("multi-window", "uniform"),
    ],
)
def test_things_are_tracked_on_a_physical_camera(profile, preset):
    last = list(track_video(crossing(16), 0.07, preset, profile=profile))[-1]
    assert np.array(sorted(corners(last).values())) == pytest.approx(true_corners(15), abs=4)
    assert last.glimpse.readout.cost <= 0.07 * BACKGROUND.size / 3
