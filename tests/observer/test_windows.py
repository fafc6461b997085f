import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import foveate
from foveate import Observer, Options, Profile
from foveate.camera.superpixels import Fovea
from foveate.episode import pair, saccades
from foveate.images import read_scene
from foveate.observer.protocol import ObserverConfig
from foveate.observer.windows.planner import Target, plan

STREET = Path(foveate.__file__).parent / "server/playground/files/samples/street.webp"
SIGNS = [(1268, 555, 1300, 587), (443, 543, 475, 575)]
"""The street's true boxes, from the German Traffic Sign Detection Benchmark."""
PRESETS = ["windows", "windows-signs"]


@pytest.fixture(scope="module")
def street():
    return read_scene(STREET)


def holds(window, left, top, right, bottom):
    across = window.left <= left and right <= window.right
    return across and window.top <= top and bottom <= window.bottom


def planned(targets, allowance=10_000, profile=None):
    config = ObserverConfig(800, 1360, allowance, Options(profile=profile), foveate.Models())
    return plan(targets, allowance, 8, config)


def square(left, top, chance=0.9):
    return Target(left, top, left + 40, top + 40, chance, bin=2)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_signs_of_a_street_are_read_finely_on_a_fiftieth_of_its_pixels(street, mirrored):
    scene = street[:, ::-1] if mirrored else street
    result = foveate.reconstruct(scene, preset="windows-signs")
    assert len(result.glimpses) == 2
    assert result.share <= 0.02
    for left, top, right, bottom in SIGNS:
        left, right = (1360 - right, 1360 - left) if mirrored else (left, right)
        assert any(holds(w, left, top, right, bottom) and w.bin <= 3 for w in result.windows)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("level", [0, 128, 255])
def test_an_empty_scene_spends_only_the_overview(preset, level):
    result = foveate.reconstruct(np.full((400, 600, 3), level, np.uint8), preset=preset)
    assert (len(result.glimpses), result.windows) == (1, ())
    assert (result.image == level).all()


def test_plain_windows_look_where_the_overview_lost_most():
    scene = np.full((800, 1200, 3), 200, np.uint8)
    scene[500:516, 300:316] = np.random.default_rng(0).integers(90, size=(16, 16, 3))
    assert holds(foveate.reconstruct(scene, preset="windows").windows[0], 304, 504, 312, 512)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("budget", [0.001, 0.004, 0.3])
def test_the_budget_is_a_cap_and_the_overview_has_a_bin_of_32_at_most(street, preset, budget):
    result = foveate.reconstruct(street, budget, preset)
    assert result.share <= budget
    assert result.glimpses[0].readout.areas() <= 32.1**2


def test_the_picture_is_the_overview_enlarged_with_each_window_laid_over_it(street):
    result = foveate.reconstruct(street, 0.3, "windows")
    overview = result.glimpses[0]
    expected = overview.readout.enlarge(overview.samples, Image.Resampling.LANCZOS)
    assert result.windows
    for window in result.windows:
        place = np.s_[window.top : window.bottom, window.left : window.right]
        expected[place] = street[place]
    assert np.abs(result.image.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(("profile", "most"), [("dual-stream", 1), ("multi-window", 8)])
@pytest.mark.parametrize("preset", PRESETS)
def test_it_keeps_to_what_a_real_sensor_can_read(street, preset, profile, most):
    result = foveate.reconstruct(street, preset=preset, profile=profile)
    assert 1 <= len(result.windows) <= most
    assert {window.bin for window in result.windows} <= set(Profile.load(profile).bins)
    assert result.glimpses[0].readout.areas() == 64
    assert result.share <= 0.02


def test_a_camera_with_one_exposure_cannot_run_it(street):
    with pytest.raises(foveate.FoveateError, match="it can run"):
        foveate.reconstruct(street, preset="windows", profile=Profile(exposures=1))


@pytest.mark.parametrize("profile", ["ideal", "dual-stream"])
def test_nothing_is_as_large_as_the_scene_until_the_picture_is_asked_for(street, profile):
    scene = np.tile(street, (3, 2, 1))
    options = Options(preset="windows-signs", profile=profile)
    foveate.reconstruct(street[:64, :64], options=options)  # loads the model
    tracemalloc.start()
    list(saccades(*pair(scene, Observer, options)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < scene.nbytes / 2


def test_neighbouring_targets_share_a_window_and_distant_ones_do_not():
    (both,) = planned([square(100, 100), square(100, 130)], allowance=800)
    assert holds(both, 100, 100, 140, 170)
    assert len(planned([square(100, 100), square(900, 600)], allowance=800)) == 2


def test_the_likelier_target_is_read_when_only_one_can_be():
    (window,) = planned([square(100, 100, 0.3), square(900, 600, 0.8)], allowance=250)
    assert holds(window, 900, 600, 940, 640)


targets = st.builds(
    lambda x, y, width, height, *rest: Target(x, y, x + width, y + height, *rest),
    st.floats(-100, 1400),
    st.floats(-100, 900),
    *[st.floats(0.1, 2000) | st.floats(5, 80)] * 2,
    st.floats(0.01, 1),
    st.floats(0.1, 20),
)


@given(
    st.lists(targets, max_size=16), st.integers(0, 20_000), st.sampled_from([None, "dual-stream"])
)
def test_a_plan_fits_the_scene_the_sensor_and_the_allowance(targets, allowance, profile):
    windows = planned(targets, allowance, profile)
    assert len(windows) <= (1 if profile else 8)
    assert sum(window.count for window in windows) <= allowance
    for window in windows:
        assert 0 <= window.left < window.right <= 1360
        assert 0 <= window.top < window.bottom <= 800


def test_a_window_that_costs_too_much_gives_up_its_margin_before_its_detail():
    wide = Target(100, 100, 220, 160, chance=1, bin=1)
    finest = min(planned([wide], allowance=6500), key=lambda window: window.bin)
    assert finest.bin == 1
    assert holds(finest, 115, 108, 205, 152)


@pytest.mark.parametrize("profile", ["ideal", "dual-stream", "multi-window"])
def test_a_steered_look_reads_the_fovea_and_little_more(profile):
    observer = Observer(800, 1360, preset="windows", profile=profile)
    assert observer.readout_at(Fovea(400, 300, radius=16)).cost == 33 * 33
    assert observer.readout_at(Fovea(1359, 0, radius=16)).cost == 18 * 17
