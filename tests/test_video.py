import gc
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from itertools import islice, repeat

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
from foveate import Camera, Fovea, FoveateError, Glimpse, Profile, VideoObserver
from foveate.camera.superpixels import Superpixel, Superpixels, tiling
from foveate.episode import run
from foveate.images.video.writer import write_clip

COFFEE, CAT = skimage.data.coffee(), skimage.data.chelsea()
ROOM = COFFEE[100:260, 150:374]


def with_walker(frame):
    scene = ROOM.copy()
    scene[60:100, 5 * frame :][:, :24] = CAT[90:130, 160:184]
    return scene


def pan(speed, count=20):
    world = COFFEE[100:228, 100 : 280 + int(speed * count)]
    return [
        ndimage.shift(world[:, int(x) :][:, :170], (0, -(x % 1), 0), order=1)[:, :160]
        for x in speed * np.arange(count)
    ]


def last_score(frames, budget=0.05, preset="default", **options):
    seen = frames if preset == "default" else frames[-1:]
    *_, last = foveate.reconstruct_video(seen, budget, preset, **options)
    return psnr(frames[-1], last.image)


def test_a_still_scene_grows_sharper():
    scene = ROOM[:77, :101]
    results = islice(foveate.reconstruct_video([scene] * 60), 9, None, 25)
    assert np.diff([psnr(scene, result.image) for result in results]).min() > 1


def test_a_walker_is_followed_and_leaves_no_trail():
    frames = [ROOM] * 30 + [with_walker(n) for n in range(25)]
    *_, last = foveate.reconstruct_video(frames)
    even = foveate.reconstruct(frames[-1], 0.3, "uniform").image

    path = np.s_[60:100, :100]
    assert psnr(ROOM[path], last.image[path]) > psnr(ROOM[path], even[path])
    assert psnr(frames[-1], last.image) > psnr(frames[-1], even)


@pytest.mark.parametrize("speed", [0.4, 2, 6])
def test_a_moving_camera_beats_even_bins_on_twice_the_pixels(speed):
    frames = pan(speed)
    assert last_score(frames) > last_score(frames, 0.1, "uniform")


def test_a_cut_leaves_no_trace_and_spends_the_budget():
    after = CAT[:160, :224]
    *_, cut, later = foveate.reconstruct_video([ROOM] * 10 + [after] * 2)
    assert cut.share > 0.049
    assert psnr(after, cut.image) > last_score([after], 0.02, "uniform") - 1
    assert psnr(after, later.image) > last_score([after], 0.05, "uniform")


@pytest.mark.parametrize(
    "profile",
    [
        Profile(electrons=100, read_noise=2),
        Profile(latency=2, exposures=1, motion=0.5),
        Profile(colour_filter="monochrome"),
        "superpixel",
    ],
    ids=["dim", "timed", "monochrome", "bayer"],
)
def test_every_camera_keeps_its_memory_in_one_exposure(profile):
    scene = ROOM[:96, :128]
    truth = foveate.reconstruct(scene, 1, profile=profile if _is_grey(profile) else "ideal").image
    results = list(foveate.reconstruct_video([scene] * 16, profile=profile))
    assert {len(result.glimpses) for result in results} == {1}
    assert all(result.share <= 0.05 for result in results)
    assert psnr(truth, results[-1].image) > psnr(truth, results[0].image) + 2


def _is_grey(profile):
    return Profile.load(profile).colour_filter == "monochrome"


@pytest.mark.parametrize("latency", [0, 1, 2])
def test_a_readout_depends_only_on_frames_that_the_camera_had_time_for(latency):
    def readouts(third):
        frames = [ROOM[:64, :96]] * 2 + [third] * 4
        results = foveate.reconstruct_video(frames, profile=Profile(latency=latency))
        return [result.glimpses[0].readout for result in results]

    same = [a == b for a, b in zip(readouts(ROOM[:64, :96]), readouts(CAT[:64, :96]), strict=True)]
    assert same.index(False) == 3 + latency


@pytest.mark.parametrize("preset", ["default", "uniform"])
@pytest.mark.parametrize("budget", [None, 0.02, 0.6, 1])
def test_every_frame_keeps_to_its_budget_and_replays_exactly(preset, budget):
    frames = [with_walker(n)[:102, :131] for n in range(4)]
    replay = VideoObserver(102, 131, budget, preset)
    for n, result in enumerate(foveate.reconstruct_video(frames, budget, preset, noise=1)):
        assert 0.85 * (budget or 0.05) < result.share <= (budget or 0.05)
        for glimpse in result.glimpses:
            assert glimpse.frame == n
            replay.see(Glimpse.from_bytes(glimpse.to_bytes()))
        np.testing.assert_array_equal(replay.reconstruct(), result.image)


def test_a_recording_of_the_first_release_replays():
    """Its frames held a still's glimpses, the diagonals of some cells, and some whole cells."""
    scene = (2.0 * ROOM - 128).clip(0, 255).astype(np.uint8)  # derived values overshoot its black
    still = foveate.reconstruct(scene, 0.05, profile="ideal-coded")
    camera, replay = Camera(scene, profile="ideal-coded"), VideoObserver(160, 224)
    corner = np.zeros((20, 28), np.uint8)
    corner[:4, :4] = 1
    diagonal = tuple(Superpixel(n, n, 1, 1) for n in range(8))
    checks, whole = (
        camera.read(Superpixels(160, 224, 8, (pattern,), corner))
        for pattern in (diagonal, tiling(1))
    )
    look, *details = still.glimpses

    for glimpse in (look, checks, *details, whole):
        replay.see(glimpse)
    np.testing.assert_array_equal(replay.reconstruct()[:32, :32], scene[:32, :32])
    assert psnr(scene, replay.reconstruct()) > psnr(scene, still.image) - 0.5

    replay.see(replace(look, frame=1))
    assert psnr(scene, replay.reconstruct()) > psnr(scene, still.image) - 0.5


def test_a_frame_in_strips_has_no_seam(monkeypatch):
    frames = [COFFEE[:, 3 * n :][:, :160] for n in range(4)]
    *_, whole = foveate.reconstruct_video(frames)
    monkeypatch.setattr("foveate.observer.video.fusion.STRIP", 1)
    *_, strips = foveate.reconstruct_video(frames)
    assert strips.operations > whole.operations
    seam = np.s_[184:216]
    truth = frames[-1][seam]
    assert psnr(truth, strips.image[seam]) > psnr(truth, whole.image[seam]) - 0.3


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_plain_scene_stays_plain(level):
    for result in foveate.reconstruct_video([np.full((40, 56, 3), level, np.uint8)] * 5):
        assert (result.image == level).all()


def test_a_long_slow_pan_does_not_decay():
    frames = pan(0.3, 200)
    scores = [psnr(*each) for each in zip(frames, _images(frames), strict=True)]
    assert min(scores[150:]) > min(scores[20:50]) - 1


def _images(frames):
    return (result.image for result in foveate.reconstruct_video(frames))


@pytest.mark.parametrize("latency", [0, 2])
def test_windows_lie_where_the_target_will_be(latency):
    def frame(n):
        scene = np.full((360, 640, 3), 90, np.uint8)
        scene[100 + 4 * n :, 100 + 14 * n :][:24, :24] = CAT[100:124, 160:184] * 0.5 + 127
        return scene

    frames = map(frame, range(8))
    results = foveate.reconstruct_video(frames, 0.05, "windows", profile=Profile(latency=latency))
    for n, result in enumerate(results):
        x, y = 112 + 14 * n, 112 + 4 * n
        held = [0 <= x - w.left < w.width and 0 <= y - w.top < w.height for w in result.windows]
        assert result.share <= 0.05
        if n < latency:
            assert not held
        elif n > latency:
            assert any(held)


def test_a_fovea_placed_by_hand_is_shown_over_memory():
    camera, observer = Camera(ROOM), VideoObserver(160, 224)
    run(camera, observer)
    camera.advance(ROOM)
    observer.advance()
    observer.see(camera.read(observer.readout_at(Fovea(80, 80))))
    observer.see(camera.read(observer.readout_at(Fovea(108, 80))))  # its rings cross the first
    np.testing.assert_array_equal(observer.reconstruct()[72:88, 72:88], ROOM[72:88, 72:88])


def test_memory_does_not_grow_with_the_clip():
    results = foveate.reconstruct_video(repeat(ROOM[:64, :64]))
    gc.disable()  # a frame's arrays must go when it ends, not when the collector next runs
    tracemalloc.start()
    try:
        held = [tracemalloc.get_traced_memory()[0] for _ in islice(results, 20, 101, 40)]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held[2] - held[1] < 40_000


def test_videos_and_animations_give_a_result_for_each_frame(tmp_path):
    frames = [with_walker(n) for n in range(4)]
    with write_clip(tmp_path / "clip.mp4", Fraction(7)) as append:
        for frame in frames:
            append(frame)
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "clip.png", save_all=True, append_images=rest)

    with Image.open(tmp_path / "clip.png") as animation:
        for source in (tmp_path / "clip.mp4", str(tmp_path / "clip.png"), animation):
            for frame, result in zip(frames, foveate.reconstruct_video(source, 1), strict=True):
                assert np.abs(result.image.astype(int) - frame).mean() < 3


def test_a_broken_video_or_a_frame_of_another_size_is_refused(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(b"not a video")
    with pytest.raises(FoveateError, match="as a video"):
        next(foveate.reconstruct_video(tmp_path / "clip.mp4"))
    with pytest.raises(FoveateError, match="frame 1 is 100×224"):
        list(foveate.reconstruct_video([ROOM, ROOM[:100]]))


@pytest.mark.parametrize(("height", "width"), [(25, 1000), (6, 2000), (33, 33)])
def test_a_first_look_that_takes_nearly_all_leaves_the_budget_unbroken(height, width):
    frames = [np.tile(ROOM, (1, 9, 1))[:height, :width]] * 3
    assert all(result.share <= 0.021 for result in foveate.reconstruct_video(frames, 0.021))


@pytest.mark.parametrize("width", [32_760, 32_761])
def test_a_frame_too_long_to_move_is_read_as_a_still(width):
    frames = [np.tile(ROOM[:8], (1, 150, 1))[:, :width]] * 2
    *_, last = foveate.reconstruct_video(frames)
    assert (len(last.glimpses) == 1) == (width == 32_760)
