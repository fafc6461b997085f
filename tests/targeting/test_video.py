from fractions import Fraction

import numpy as np
import pytest
import skimage.data

from foveate import Camera, FoveateError, Glimpse, Profile
from foveate.images.video.writer import write_clip
from foveate.targeting.video import Model, Tracker, View, track_video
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


@pytest.mark.parametrize("profile", ["ideal", "ideal-coded"])
def test_a_cell_has_one_mean_however_finely_it_is_read(profile):
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[np.arange(64) % 8 < 4] = 255
    (frame,) = track_video([stripes], 0.1, profile=profile)
    view = View.of(frame.glimpse)
    assert 0 < view.foveae.mean() < 1
    assert np.ptp(view.coarse) <= 1


def walking(frames, background=BACKGROUND, waits=0, lefts=(40,)):
    """Dark things of 30×90 that stand for `waits` frames, and then walk to the right."""
    for n in range(frames):
        frame = background.copy()
        for left in np.add(lefts, 3 * max(n - waits, 0)):
            frame[60:150, left : left + 30] = 20, 20, 60
        yield frame


def boxes(tracked):
    return np.array(sorted((s.left, s.top, s.width, s.height) for s in tracked.sightings))


def test_a_thing_that_stood_from_the_start_leaves_no_ghost():
    *_, last = track_video(walking(45, waits=15))
    assert boxes(last) == pytest.approx(np.array([(127, 60, 30, 90)]), abs=6)


def test_a_thing_behind_a_rail_is_one_thing():
    frames = list(walking(25))
    for frame in frames:
        frame[100:104] = 200
    *_, last = track_video(frames)
    assert boxes(last) == pytest.approx(np.array([(112, 60, 30, 90)]), abs=6)


def test_things_on_both_sides_of_a_plain_floor_are_no_moving_camera():
    *_, last = track_video(walking(30, np.full_like(BACKGROUND, 150), lefts=(0, 200)))
    assert boxes(last)[:, 0] == pytest.approx([87, 287], abs=6)


def test_exposure_noise_and_shake_make_no_tracks():
    shifts = np.random.default_rng(0).integers(3, size=(30, 2))
    dimming = [np.uint8(BACKGROUND * (1 - n / 60)) for n in range(30)]
    shaking = [BACKGROUND[y : y + 240, x : x + 320] for y, x in shifts]
    for frames, noise in ((dimming, 0), (shaking, 0), ([BACKGROUND // 5] * 30, 5)):
        assert not any(frame.sightings for frame in track_video(frames, noise=noise))


def test_a_camera_that_pans_needs_a_detector():
    frames = (skimage.data.astronaut()[:240, 3 * n : 3 * n + 320] for n in range(40))
    with pytest.raises(FoveateError, match="this clip needs a detector"):
        list(track_video(frames))


def test_boxes_follow_a_panning_camera_between_detections():
    scene, calls = skimage.data.astronaut()[:240], []

    def face(picture):
        calls.append(left := 180 - 3 * 8 * len(calls))
        return [(left, 70, left + 90, 170)]

    frames = (scene[:, 3 * n : 3 * n + 320] for n in range(24))
    tracked = list(track_video(frames, 0.05, detector=Model(face, every=8)))
    assert len(calls) == 3
    assert [corners(f)[1][0] for f in tracked] == pytest.approx(180 - 3 * np.arange(24), abs=5)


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
