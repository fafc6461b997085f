import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import Camera, Fovea, FoveateError
from foveate.camera.superpixels import Superpixel, Superpixels, grid, tiling
from tests.light import mean_of_light

LEFT_AND_CORNER = (Superpixel(0, 0, 8, 4), Superpixel(6, 7, 2, 1))


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_each_sample_is_the_mean_of_its_rectangle_with_the_edge_repeated(height, width, seed):
    random = np.random.default_rng(seed)
    scene = random.integers(256, size=(height, width, 3), dtype=np.uint8)
    patterns = (tiling(8), LEFT_AND_CORNER, tiling(2))
    choice = random.integers(4, size=grid(height, width), dtype=np.uint8)

    glimpse = Camera(scene).read(Superpixels(height, width, 8, patterns, choice))

    padded = np.pad(scene, ((0, 8), (0, 8), (0, 0)), "edge")
    means = [
        mean_of_light(padded[8 * row + top :][:tall, 8 * column + left :][:, :wide], (0, 1))
        for n, pattern in enumerate(patterns, 1)
        for row, column in np.argwhere(choice == n)
        for top, left, tall, wide in pattern
    ]
    np.testing.assert_allclose(glimpse.samples, np.reshape(means, (-1, 3)), atol=0.51)  # rounding


def test_sums_stay_exact_on_a_large_white_scene():
    scene = np.full((1200, 1600, 3), 255, np.uint8)
    assert (Camera(scene).read(Fovea(1500, 1100).superpixels(1200, 1600)).samples == 255).all()


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ((Superpixel(0, 0, 8, 4), Superpixel(0, 0, 4, 8)), "overlapping"),
        ((Superpixel(2, 0, 4, 4),), "not aligned"),
        ((Superpixel(0, 0, 3, 3),), "not aligned"),
        ((Superpixel(0, 8, 1, 1),), "not aligned"),
        ((), "one superpixel or more"),
    ],
)
def test_a_pattern_that_no_sensor_could_read_is_refused(pattern, cause):
    with pytest.raises(FoveateError, match=cause):
        Superpixels(8, 8, 8, (pattern,), np.ones((1, 1), np.uint8))


def test_a_fovea_is_read_whole_and_the_periphery_coarsely(photo):
    glimpse = Camera(photo).read(Fovea(60, 100, radius=16).superpixels(224, 224))
    drawn = glimpse.draw()

    np.testing.assert_array_equal(drawn[92:108, 52:68], photo[92:108, 52:68])
    assert (drawn[:8, 200:208] == np.rint(mean_of_light(photo[:8, 200:208], (0, 1)))).all()
    assert len(glimpse.samples) < 0.05 * 224**2


def test_a_fovea_outside_the_scene_is_refused():
    with pytest.raises(FoveateError, match="outside the scene"):
        Fovea(300, 10).superpixels(224, 224)
