import gc
import tracemalloc
from fractions import Fraction
from itertools import islice, repeat

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
from foveate import Camera, Fovea, FoveateError, VideoObserver
from foveate.episode import run
from foveate.images.video.writer import write_clip

COFFEE, CAT, ROCKET = skimage.data.coffee(), skimage.data.chelsea(), skimage.data.rocket()
ROOM = COFFEE[100:260, 150:374]


def with_walker(frame):
    scene = ROOM.copy()
    scene[60:100, 5 * frame :][:, :24] = CAT[90:130, 160:184]
    return scene


def losses_against_stills(frames, budget=0.05, after=0):
    results = foveate.reconstruct_video(frames, budget)
    return [
        psnr(scene, foveate.reconstruct(scene, budget).image) - psnr(scene, result.image)
        for scene, result in islice(zip(frames, results, strict=True), after, None)
    ]


def test_a_still_scene_is_learnt_exactly():
    *_, last = foveate.reconstruct_video([ROOM[:77, :101]] * 45)
    np.testing.assert_array_equal(last.image, ROOM[:77, :101])


def test_a_walker_is_followed_and_leaves_no_trail():
    frames = [ROOM] * 35 + [with_walker(n) for n in range(30)]
    *_, last = foveate.reconstruct_video(frames)

    np.testing.assert_array_equal(last.image[:, :120], ROOM[:, :120])
    assert psnr(frames[-1], last.image) > psnr(
        frames[-1], foveate.reconstruct(frames[-1], 0.5, "uniform").image
    )


@pytest.mark.parametrize("budget", [0.02, 0.05, 0.3])
def test_after_a_cut_the_frame_is_treated_alone(budget):
    after = CAT[:160, :224]
    assert max(losses_against_stills([ROOM] * 12 + [after], budget, after=12)) < 0.5


@pytest.mark.parametrize("speed", [0.3, 1, 7])
@pytest.mark.parametrize(
    "world",
    [COFFEE, ROCKET, np.dstack([skimage.data.grass()] * 3)],
    ids=["coffee", "thin-lines", "grass"],
)
def test_a_moving_camera_costs_under_a_decibel_against_stills(world, speed):
    shifts = [0] * 25 + [speed * n for n in range(1, 7)]
    views = {x: ndimage.shift(world[:128, :240], (0, -x, 0), order=1)[:, :192] for x in set(shifts)}
    assert max(losses_against_stills([views[x] for x in shifts], after=25)) < 1


@pytest.mark.parametrize("preset", ["default", "uniform"])
@pytest.mark.parametrize("budget", [None, 0.02, 0.6, 1])
def test_every_frame_keeps_to_its_budget_and_replays_exactly(preset, budget):
    frames = [with_walker(n)[:150, :203] for n in range(6)]
    replay = VideoObserver(150, 203, budget, preset)
    for n, result in enumerate(foveate.reconstruct_video(frames, budget, preset, noise=1)):
        assert 0.85 * (budget or 0.05) < result.share <= (budget or 0.05)
        for glimpse in result.glimpses:
            assert glimpse.frame == n
            replay.see(glimpse)
        np.testing.assert_array_equal(replay.reconstruct(), result.image)


def test_a_fovea_placed_by_hand_is_shown_over_memory():
    camera, observer = Camera(ROOM), VideoObserver(160, 224)
    run(camera, observer)
    camera.advance(ROOM)
    observer.advance()
    observer.see(camera.read(observer.readout_at(Fovea(80, 80))))
    np.testing.assert_array_equal(observer.reconstruct()[72:88, 72:88], ROOM[72:88, 72:88])


def test_memory_does_not_grow_with_the_clip():
    results = foveate.reconstruct_video(repeat(ROOM[:64, :64]))
    gc.disable()  # a frame's arrays must go when it ends, not when the collector next runs
    tracemalloc.start()
    try:
        held = [tracemalloc.get_traced_memory()[0] for _ in islice(results, 20, 230, 100)]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held[2] - held[1] < 100_000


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
