import gc
import weakref

import numpy as np
import pytest

import foveate
from foveate import Camera, Fovea, FoveateError, Observer
from foveate.episode import run
from foveate.observer.presets import PRESETS


def test_the_loop_by_hand_equals_reconstruct_however_often_it_is_asked(photo):
    camera, observer = Camera(photo), Observer(224, 224, budget=0.1)
    while (readout := observer.next_readout()) is not None:
        assert observer.next_readout() is readout
        assert observer.reconstruct().shape == photo.shape
        observer.see(camera.read(readout))
    np.testing.assert_array_equal(observer.reconstruct(), foveate.reconstruct(photo).image)


@pytest.mark.parametrize("after", [0, 1, 2, 4])
def test_a_fovea_placed_by_hand_comes_back_exactly_and_the_policy_spends_the_rest(photo, after):
    camera, observer = Camera(photo), Observer(224, 224, budget=0.15)
    for _ in range(after):
        observer.see(camera.read(observer.next_readout()))
    observer.see(camera.read(observer.readout_at(Fovea(200, 200, radius=8))))
    picture = run(camera, observer).image

    np.testing.assert_array_equal(picture[192:208, 192:208], photo[192:208, 192:208])
    assert 0.14 < camera.ledger.pixels_read / 224**2 <= 0.15 + 0.01 * (after == 4)


def test_a_glimpse_of_another_scene_or_sensor_is_refused(photo):
    observer = Observer(224, 224)
    with pytest.raises(FoveateError, match="100×224"):
        observer.see(foveate.reconstruct(photo[:100]).glimpses[0])
    with pytest.raises(FoveateError, match="binned sensor"):
        observer.see(foveate.reconstruct(photo, preset="uniform").glimpses[0])
    assert observer.pixels_read == 0


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", [Observer, foveate.VideoObserver])
def test_an_abandoned_observer_is_freed_without_the_collector(photo, preset, kind):
    observer = kind(224, 224, preset=preset)
    observer.see(Camera(photo).read(observer.next_readout()))
    observer.reconstruct()
    held = weakref.ref(observer), weakref.ref(observer._gaze)
    gc.disable()
    try:
        del observer
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()
