import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import skimage.data
from hypothesis import example, given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
from foveate import Camera, FoveateError, Observer
from foveate.episode import run
from foveate.images import read_scene
from foveate.observer import policies
from tests.light import mean_of_light

PRESETS = ["default", "uniform"]
sides = st.integers(1, 150)


@given(sides, sides, st.floats(0.02, 1), st.sampled_from(PRESETS))
@example(1, 1, 0.1, "default")
@example(7, 5000, 0.1, "default")
@example(33, 33, 0.02, "default")
@example(2, 600, 0.99, "default")
def test_any_scene_at_any_budget_is_counted_kept_to_and_replayed(
    photo, height, width, budget, preset
):
    camera = Camera(np.tile(photo, (1, 23, 1))[:height, :width])
    result = run(camera, Observer(height, width, budget, preset))

    assert (result.image.shape, result.image.dtype) == ((height, width, 3), np.uint8)
    assert result.pixels_read == camera.ledger.pixels_read
    assert result.pixels_read == sum(len(glimpse.samples) for glimpse in result.glimpses)
    assert result.pixels_read <= max(budget * (height * width), 1)
    assert len(result.glimpses) <= 7

    replay = Observer(height, width, budget, preset)
    for glimpse in result.glimpses:
        replay.see(glimpse)
    assert replay.next_readout() is None
    np.testing.assert_array_equal(replay.reconstruct(), result.image)


@given(st.integers(16, 150), st.integers(16, 150), st.floats(0.04, 1), st.booleans())
def test_the_default_preset_spends_its_whole_budget_even_on_a_blank_scene(
    photo, height, width, budget, blank
):
    result = foveate.reconstruct(photo[:height, :width] * (not blank), budget)
    assert result.pixels_read == int(budget * (height * width))


@pytest.mark.parametrize("preset", [*PRESETS, "saccadic-4x4", "saccadic-7x7"])
def test_a_budget_of_one_is_one_plain_read_out(photo, preset):
    result = foveate.reconstruct(photo, 1, preset)
    np.testing.assert_array_equal(result.image, photo)
    assert (len(result.glimpses), result.share) == (1, 1)


def test_size_frames_the_image_as_the_service_does(server, png):
    reply = server.http.post("/v1/reconstruct?size=64", content=png)
    np.testing.assert_array_equal(
        foveate.reconstruct(png, size=64).image, read_scene(reply.content)
    )


def test_a_larger_budget_buys_a_better_picture_than_less_and_than_even_bins(photo):
    budgets = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25, 0.4, 0.55, 0.6, 0.8, 0.99)
    ours, even = (
        [psnr(photo, foveate.reconstruct(photo, b, p).image) for b in budgets] for p in PRESETS
    )

    assert all(less < more for less, more in pairwise(ours))
    assert all(a > b for a, b in zip(ours[1:], even[1:], strict=True))


def test_the_learned_policy_beats_the_untrained_ones(photo):
    learned = psnr(photo, foveate.reconstruct(photo).image)
    for policy in (policies.centre, policies.edges, policies.scattered()):
        assert psnr(photo, foveate.reconstruct(photo, policy=policy).image) < learned


def test_read_noise_is_not_amplified_past_the_evenly_binned_camera(photo):
    ours, even = (foveate.reconstruct(photo, preset=p, noise=2).image for p in PRESETS)
    assert psnr(photo, ours) > psnr(photo, even)


def test_the_picture_depends_on_the_scene_only_through_its_samples(photo):
    scene = photo.copy()
    scene[:64, :64] = 100
    result = foveate.reconstruct(scene, 0.03)
    scene[:8, :8] = np.where(np.indices((8, 8, 1)).sum(0) % 2, 80, 116)  # the light of 100
    assert round(float(mean_of_light(scene[:8, :8]))) == 100

    np.testing.assert_array_equal(foveate.reconstruct(scene, 0.03).image, result.image)


def test_a_large_scene_shares_one_budget_between_its_tiles():
    scene = np.full((512, 1536, 3), 200, np.uint8)
    scene[:, 1024:] = skimage.data.astronaut()
    read = np.any(
        [glimpse.draw().any(2) for glimpse in foveate.reconstruct(scene, 0.04).glimpses[1:]], 0
    )
    assert read[:, 1024:].sum() > 5 * read[:, :1024].sum()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"budget": budget}, "budget must be")
            for budget in (0, 0.0009, 1.01, 10, np.nan, "0.1")
        ),
        ({"preset": "best"}, "unknown preset 'best'"),
        ({"seed": 1.5}, "seed"),
        ({"models": "nowhere"}, "holds no models"),
    ],
)
def test_a_bad_option_is_refused_by_name(photo, options, cause):
    with pytest.raises(FoveateError, match=cause):
        foveate.reconstruct(photo, **options)


def test_importing_foveate_loads_no_framework():
    heavy = {"torch", "fastapi", "onnxruntime", "scipy"}
    code = f"import sys, foveate; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@given(st.integers(16, 100), st.floats(0.04, 0.99))
def test_a_shaking_camera_derives_nothing_and_still_keeps_to_its_budget(photo, side, budget):
    result = foveate.reconstruct(photo[:side, :side], budget, shake=1)

    assert int(budget * side**2) - result.pixels_read in (0, 1)
    for readout in (glimpse.readout for glimpse in result.glimpses):
        areas = {sum(part.height * part.width for part in each) for each in readout.patterns}
        assert areas == {readout.block**2}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("camera", [{}, {"noise": 3, "shake": 1}], ids=["ideal", "noisy"])
def test_a_grey_scene_gives_a_grey_picture(photo, preset, camera):
    grey = photo[..., 1]
    still = foveate.reconstruct(grey, preset=preset, **camera)
    frames = foveate.reconstruct_video([grey, grey, photo], 0.1, preset, **camera)
    spreads = [np.ptp(result.image, axis=2).max() for result in (still, *frames)]
    assert spreads[:3] == [0, 0, 0]
    assert spreads[3] > 100
