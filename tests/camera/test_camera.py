import numpy as np
import pytest

from foveate import Camera, FoveateError
from foveate.camera.bins import EvenBins

WHOLE = EvenBins(224, 224, 224, 224)


def test_the_ledger_counts_repeats(photo):
    camera = Camera(photo)
    for _ in range(3):
        camera.read(EvenBins(224, 224, 10, 10))
    assert (camera.ledger.pixels_read, camera.ledger.glimpses) == (300, 3)


def test_read_noise_has_the_asked_size_and_follows_the_seed():
    grey = np.full((224, 224, 3), 128, np.uint8)
    first, again, other = (Camera(grey, noise=2, seed=seed).read(WHOLE) for seed in (1, 1, 2))

    assert first.samples.std() == pytest.approx(2, abs=0.05)
    assert first == again != other


def test_shake_displaces_glimpses_after_the_first_by_at_most_so_many_pixels(photo):
    camera = Camera(photo, shake=1)
    first, *later = (camera.read(WHOLE).draw() for _ in range(30))
    shifts = {
        photo[1 + y : 223 + y, 1 + x : 223 + x].tobytes(): (y, x)
        for y in (-1, 0, 1)
        for x in (-1, 0, 1)
    }

    np.testing.assert_array_equal(first, photo)
    assert len({shifts[picture[1:-1, 1:-1].tobytes()] for picture in later}) > 5


def test_a_readout_for_another_scene_is_refused_and_not_counted(photo):
    camera = Camera(photo[:100])
    with pytest.raises(FoveateError, match="224×224, not 100×224"):
        camera.read(WHOLE)
    assert camera.ledger.pixels_read == 0


@pytest.mark.parametrize("option", [{"noise": -1}, {"noise": np.nan}, {"shake": 0.5}, {"seed": -1}])
def test_a_senseless_option_is_refused(photo, option):
    with pytest.raises(FoveateError, match=next(iter(option))):
        Camera(photo, **option)


def test_the_scene_is_safe_from_a_reused_buffer(photo):
    camera = Camera(buffer := photo.copy())
    buffer[:] = 0
    np.testing.assert_array_equal(camera.read(WHOLE).draw(), photo)
