import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

from foveate import Camera, FoveateError, Glimpse, Profile
from foveate.targeting.templates import Finder, find
from foveate.targeting.templates.matching import Scorer, to_planes

SCENE = skimage.data.astronaut()
EYE = SCENE[85:117, 187:219]
GRAVEL = skimage.data.gravel()


def noisy(picture, deviation=10):
    noise = np.random.default_rng(0).normal(0, deviation, picture.shape)
    return (picture + noise).clip(0, 255).astype(np.uint8)


def test_correlation_is_opencvs():
    scene = SCENE[60:160, 150:263]
    ours = Scorer(to_planes(scene, False), 32, 32)(to_planes(EYE, False))
    assert ours == pytest.approx(cv2.matchTemplate(scene, EYE, cv2.TM_CCOEFF_NORMED), abs=5e-3)


@settings(max_examples=25)
@given(st.integers(15, 90), st.integers(15, 90), st.floats(0, 1), st.floats(0, 1))
def test_a_patch_of_any_size_is_found_to_the_pixel_even_at_the_edge(height, width, down, across):
    scene = GRAVEL[:301, :395]
    top, left = round(down * (301 - height)), round(across * (395 - width))
    finding = find(scene, scene[top : top + height, left : left + width])
    assert finding.box == (left, top, width, height)
    assert finding.pixels_read <= 0.1 * scene.size


@pytest.mark.parametrize(
    ("scene", "template"),
    [
        (noisy(SCENE, 20), EYE),
        (SCENE, noisy(EYE)),
        (SCENE // 2 + 40, EYE),
        (SCENE, cv2.cvtColor(EYE, cv2.COLOR_RGB2GRAY)),
        (cv2.cvtColor(SCENE, cv2.COLOR_RGB2GRAY), EYE),
    ],
    ids=["noisy scene", "noisy template", "dim scene", "grey template", "grey scene"],
)
def test_the_finder_sees_through_damage_and_stops_early(scene, template):
    finding = find(scene, template)
    assert finding.box == (187, 85, 32, 32)
    assert finding.confidence > 0.9
    assert finding.path == ((203, 101),)


@pytest.mark.parametrize("scene", [GRAVEL, SCENE[200:], np.zeros((512, 512), np.uint8)])
def test_what_is_absent_is_not_found(scene):
    finding = find(scene, EYE, noise=5)
    assert finding.box is None
    assert finding.confidence < 0.5
    assert finding.record()["share"] <= 0.1


def test_a_twin_halves_the_confidence():
    scene = SCENE.copy()
    scene[401:433, 50:82] = EYE
    assert find(scene, EYE).confidence == pytest.approx(0.5, abs=0.01)


def test_the_finder_needs_nothing_but_glimpses_and_the_ledger_counts_them():
    camera, finder = Camera(SCENE), Finder(512, 512, EYE, budget=0.04)
    while readout := finder.next_readout():
        finder.see(Glimpse.from_bytes(camera.read(readout).to_bytes()))
    assert finder.finding().centre == (203, 101)
    assert finder.finding().pixels_read == camera.ledger.pixels_read <= 0.04 * 512**2


def test_a_template_may_be_the_whole_scene():
    assert find(EYE, EYE).box == (0, 0, 32, 32)


@pytest.mark.parametrize(
    ("scene", "template", "cause"),
    [
        (EYE, SCENE, "larger than the scene"),
        (SCENE, np.full((32, 32, 3), (200, 10, 90), np.uint8), "flat"),
        (SCENE, EYE[:3], "too small"),
        (SCENE, EYE[:10, :10], "needs 0.32 or more"),
        (SCENE, (np.indices((32, 32)).sum(0) % 2 * 255).astype(np.uint8), "too fine"),
    ],
)
def test_a_template_that_cannot_be_searched_for_is_refused(scene, template, cause):
    with pytest.raises(FoveateError, match=cause):
        find(scene, template)


def test_an_unreadable_template_is_told_apart_from_the_scene():
    with pytest.raises(FoveateError, match="the template: not an image"):
        find(np.zeros((64, 64, 3), np.uint8), b"words")


def test_the_template_is_binned_in_light_as_the_survey_is():
    """Stripes and the flat patch beside them have one mean in coded values, but not in light."""
    blocks = np.random.default_rng(0).integers(2, size=(32, 32)).repeat(8, 0).repeat(8, 1)
    scene = np.where(blocks, np.arange(256) % 2 * 254, 127).astype(np.uint8)
    assert find(scene, scene[80:144, 40:104]).box == (40, 80, 64, 64)


@pytest.mark.parametrize("profile", ["multi-window", Profile(electrons=3000, read_noise=3)])
def test_the_finder_works_on_a_physical_camera(profile):
    finding = find(SCENE, EYE, profile=profile)
    assert finding.box == (187, 85, 32, 32)
    assert sum(glimpse.readout.exposure for glimpse in finding.glimpses) <= 1


@pytest.mark.parametrize("profile", ["superpixel", Profile(bins=(2, 4)), Profile(exposures=1)])
def test_a_camera_that_cannot_read_a_fovea_is_refused(profile):
    with pytest.raises(FoveateError, match="cannot search for this template"):
        Finder(512, 512, EYE, profile=profile)
