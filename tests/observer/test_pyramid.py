import numpy as np
import pytest

from foveate.observer.superpixel.canvas import grow


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int16, np.float32, np.float64])
def test_growing_is_repeating_along_both_axes(kind):
    planes = np.random.default_rng(0).integers(-3, 4, (2, 5, 14)).astype(kind)
    for view in (planes, planes[0].T, planes[:, ::-1, ::2]):
        for factor in (1, 2, 3, 4, 8, 12, 16):
            grown = grow(view, factor)
            assert grown.dtype == kind
            assert np.array_equal(grown, view.repeat(factor, -1).repeat(factor, -2))
