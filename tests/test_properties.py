"""What every preset promises, for any scene, budget and seed."""

import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import foveate
from foveate import Camera, Glimpse, Observer, VideoObserver
from foveate.episode import run
from foveate.ledger import Totals
from foveate.observer.presets import PRESETS
from foveate.options import MIN_BUDGET

pytestmark = pytest.mark.parametrize("preset", PRESETS)

sizes = st.tuples(st.integers(1, 130), st.integers(1, 130))
budgets = st.none() | st.floats(MIN_BUDGET, 1)
seeds = st.integers(0, 2**70)
few = settings(max_examples=12)


def scene_of(photo, size, shift=0):
    return np.roll(np.tile(photo, (1, 23, 1)), shift, 1)[: size[0], : size[1]]


def check_budget(result, allowance):
    """Only a scene too small for the coarsest look may cost more, and then that look is all."""
    if result.pixels_read > allowance:
        assert len(result.glimpses) == 1
        assert result.pixels_read == 1


def check_replay(result, observer):
    for glimpse in result.glimpses:
        observer.see(Glimpse.from_bytes(glimpse.to_bytes()))
    assert observer.next_readout() is None
    np.testing.assert_array_equal(observer.reconstruct(), result.image)


@few
@given(sizes, budgets, seeds, st.sampled_from([0, 3]), st.sampled_from([0, 2]))
@example((1, 1), None, 0, 0, 0)
@example((7, 5000), None, 0, 0, 0)
@example((33, 33), MIN_BUDGET, 0, 0, 0)
@example((600, 2), 0.99, 0, 0, 0)
@example((5, 61), 0.75, 0, 0, 0)
def test_a_still_keeps_to_its_budget_is_counted_and_replays(
    photo, preset, size, budget, seed, noise, shake
):
    scene = scene_of(photo, size) if size[0] <= 224 else scene_of(photo, size[::-1]).swapaxes(0, 1)
    camera, observer = Camera(scene, noise, shake, seed), Observer(*size, budget, preset, seed)
    result = run(camera, observer)

    assert (result.image.shape, result.image.dtype) == ((*size, 3), np.uint8)
    check_budget(result, observer.budget * (size[0] * size[1]))
    assert camera.ledger.totals == Totals(
        frames=1,
        glimpses=len(result.glimpses),
        samples=sum(len(glimpse.samples) for glimpse in result.glimpses),
        pixels_read=observer.pixels_read,
        scene_pixels=size[0] * size[1],
        conversions=sum(glimpse.samples.size for glimpse in result.glimpses),
        rows=sum(glimpse.readout.rows_read for glimpse in result.glimpses),
        scene_rows=size[0],
    )
    assert result.pixels_read == observer.pixels_read
    check_replay(result, Observer(*size, budget, preset, seed))


@settings(few, max_examples=5)
@given(sizes, budgets, seeds)
def test_the_same_seed_gives_the_same_glimpses_and_picture(photo, preset, size, budget, seed):
    first, again = (
        foveate.reconstruct(scene_of(photo, size), budget, preset, seed, noise=1) for _ in range(2)
    )
    assert pickle.loads(pickle.dumps(first.glimpses)) == again.glimpses
    np.testing.assert_array_equal(first.image, again.image)


@settings(few, max_examples=5)
@given(sizes, seeds)
def test_a_budget_of_one_gives_the_scene_itself(photo, preset, size, seed):
    result = foveate.reconstruct(scene_of(photo, size), 1, preset, seed)
    np.testing.assert_array_equal(result.image, scene_of(photo, size))
    assert (len(result.glimpses), result.share) == (1, 1)


@settings(few, max_examples=6)
@given(sizes, budgets, seeds)
def test_each_frame_of_a_video_keeps_to_its_budget_and_replays(photo, preset, size, budget, seed):
    frames = [scene_of(photo, size, shift) for shift in (0, 0, 9)]
    replay = VideoObserver(*size, budget, preset, seed)
    for n, result in enumerate(foveate.reconstruct_video(frames, budget, preset, seed)):
        assert {glimpse.frame for glimpse in result.glimpses} == {n}
        check_budget(result, replay.budget * (size[0] * size[1]))
        check_replay(result, replay)
