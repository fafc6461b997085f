import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import Camera, FoveateError, Glimpse, Profile, Readout, Window
from foveate.camera.bins import EvenBins
from foveate.camera.readout import Colours
from foveate.camera.windows import Windows
from tests.light import mean_of_light


def test_each_window_holds_the_mean_light_of_its_own_bins(photo):
    windows = Window(10, 20, 30, 12, 3), Window(0, 0, 5, 7, 1), Window(208, 200, 16, 24, 8)
    camera = Camera(photo)
    glimpse = camera.read(Windows(224, 224, windows))
    for window, picture in glimpse.readout.views(glimpse.samples):
        part = photo[window.top : window.bottom, window.left : window.right]
        bins = part.reshape(-1, window.bin, window.width // window.bin, window.bin, 3)
        assert np.abs(picture - mean_of_light(bins, (1, 3))).max() <= 0.51
    assert camera.ledger.totals.pixels_read == 40 + 35 + 6
    assert camera.ledger.totals.rows == 4 + 7 + 3


def test_pixels_that_two_windows_share_are_counted_twice(photo):
    window = Window(4, 4, 10, 10, 1)
    assert Camera(photo).read(Windows(224, 224, (window, window))).readout.cost == 200


def test_a_glimpse_survives_bytes_and_pickling(photo):
    glimpse = Camera(photo).read(Windows(224, 224, (Window(1, 2, 31, 9, 2),)))
    assert Glimpse.from_bytes(glimpse.to_bytes()) == pickle.loads(pickle.dumps(glimpse)) == glimpse


@pytest.mark.parametrize(
    "windows",
    [
        (),
        (Window(0, 0, 4, 4, 1),) * 9,
        (Window(-1, 0, 4, 4, 1),),
        (Window(0, 13, 4, 4, 1),),
        (Window(0, 0, 0, 4, 1),),
        (Window(0, 0, 4, 4, 0),),
    ],
)
def test_windows_that_no_sensor_could_read_are_refused(windows):
    with pytest.raises(FoveateError, match=r"1 to 8 windows|does not fit"):
        Windows(16, 16, windows)


def test_a_geometry_that_is_cut_short_is_refused():
    with pytest.raises(FoveateError, match="cut short"):
        Readout.from_bytes(Windows(16, 16, (Window(0, 0, 4, 4, 1),)).to_bytes()[:-1])


@pytest.mark.parametrize(
    ("windows", "cause"),
    [((Window(0, 0, 8, 8, 1),) * 2, "at most 1 windows"), ((Window(0, 0, 9, 9, 3),), "bin by 3")],
)
def test_a_camera_refuses_windows_that_its_profile_lacks(photo, windows, cause):
    with pytest.raises(FoveateError, match=cause):
        Camera(photo, profile=Profile(windows=1, bins=(1, 2))).read(Windows(224, 224, windows))


@given(st.integers(0, 100), st.integers(0, 100), st.integers(1, 24), st.integers(0, 99))
def test_motion_and_the_colour_filter_are_the_same_in_a_window_as_in_a_whole_frame(
    photo, y, x, side, seed
):
    def read(readout):
        profile = Profile(colour_filter="bayer", motion=5)
        camera = Camera(photo, profile=profile, shake=2, seed=seed)
        camera.read(EvenBins(224, 224, 1, 1, colours=Colours.GREY))  # shake begins at the second
        return camera.read(readout).samples

    whole = read(EvenBins(224, 224, 224, 224, colours=Colours.MOSAIC)).reshape(224, 224)
    window = Window(2 * x, 2 * y, side, side, 1)
    part = read(Windows(224, 224, (window,), colours=Colours.MOSAIC)).reshape(side, side)
    assert np.array_equal(part, whole[window.top : window.bottom, window.left : window.right])
