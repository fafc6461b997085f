from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foveate
from foveate.cancellation import Cancelled, cancel_when
from foveate.episode import saccades


def test_a_picture_stops_between_its_tiles_and_only_in_the_thread_that_asked():
    scene = np.random.default_rng(0).integers(256, size=(8, 3000, 3), dtype=np.uint8)
    observer = foveate.Observer(8, 3000, preset="binned")
    list(saccades(foveate.Camera(scene), observer))

    def reconstruct():
        cancel_when(lambda: observer.operations > 0)
        observer.reconstruct()

    with ThreadPoolExecutor(1) as thread, pytest.raises(Cancelled):
        thread.submit(reconstruct).result()
    assert 0 < observer.operations < foveate.reconstruct(scene, preset="binned").operations / 3
