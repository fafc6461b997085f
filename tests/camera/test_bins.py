import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foveate import Camera
from foveate.camera.bins import EvenBins
from tests.light import to_light, to_srgb

sides = st.integers(1, 120)


@given(sides, sides, st.floats(0.02, 1))
def test_bins_are_true_area_means_as_opencv_gives(height, width, budget):
    scene = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    bins = EvenBins.within(height, width, int(budget * height * width))

    samples = Camera(scene).read(bins).samples

    size = bins.columns, bins.rows
    oracle = cv2.resize(to_light(scene), size, interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(samples, to_srgb(oracle).reshape(-1, 3), atol=0.6)


@given(sides, sides, st.integers(1, 14400))
def test_the_grid_keeps_to_its_allowance_and_leaves_no_line_unbought(height, width, allowance):
    bins = EvenBins.within(height, width, allowance)

    assert bins.count <= allowance
    assert bins.count + min(height, width) > min(allowance, height * width)
