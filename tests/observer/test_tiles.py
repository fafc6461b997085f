import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import foveate
from foveate.cores import free_cores
from foveate.evaluation.fidelity import mse
from foveate.observer import policies
from foveate.observer.networks import models
from foveate.observer.networks.tiles import STRIDE, Shortcut, tiled


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_tiles_leave_no_seams(monkeypatch):
    scene = np.hstack([skimage.data.coffee(), skimage.data.coffee()[:, ::-1]])[100:197, :1101]
    tiles = foveate.reconstruct(scene, policy=policies.edges).image
    monkeypatch.setattr(models, "tiled", partial(tiled, tile=1000))
    whole = foveate.reconstruct(scene, policy=policies.edges).image

    assert 0 < np.abs(tiles.astype(int) - whole).mean((0, 2)).max() < 0.75


@given(st.integers(1, 60), st.integers(25, 90), st.sampled_from([0, 0.003, 0.03, 1]), st.randoms())
def test_every_cell_is_filled_and_the_needed_ones_by_the_network(rows, columns, share, random):
    needed = np.random.default_rng(random.getrandbits(32)).random((rows, columns)) < share
    numbers = np.arange(1, rows * columns + 1).reshape(1, rows, columns)

    def network(tile):
        assert not (np.array(tile[0].shape[1:]) % STRIDE).any()
        return [-tile[0]]

    shortcut = Shortcut(lambda tile: tile, lambda: needed)
    (output,) = tiled(network, [numbers], rows, columns, tile=24, shortcut=shortcut)

    np.testing.assert_array_equal(np.abs(output), numbers)
    assert (output[0][needed] < 0).all()
    assert needed.any() or (output > 0).all()


@pytest.mark.parametrize("preset", ["default", "binned"])
def test_a_clear_sky_takes_no_network_and_loses_nothing(photo, preset, monkeypatch):
    scene = np.tile(np.linspace((90, 140, 250), (200, 210, 230), 1200), (96, 1, 1))
    scene[:, :224] = photo[:96]
    quick = foveate.reconstruct(scene := scene.astype(np.uint8), preset=preset)
    monkeypatch.setattr(models, "Shortcut", lambda *_: None)
    full = foveate.reconstruct(scene, preset=preset)

    assert quick.operations < 0.3 * full.operations
    assert mse(quick.image, scene) < 1.02 * mse(full.image, scene)
    assert np.abs(quick.image.astype(int) - scene)[:, 300:].max() <= 2


def test_free_cores_give_the_same_result_and_leave_no_thread(photo, four_cores, monkeypatch):
    scene, before, used = np.tile(photo[:40], (1, 8, 1)), threading.active_count(), set()
    monkeypatch.setattr(models, "checkpoint", lambda: used.add(threading.current_thread()))
    spread = foveate.reconstruct(scene)
    assert len(used) > 1
    assert threading.active_count() == before

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = foveate.reconstruct(scene)
    np.testing.assert_array_equal(spread.image, alone.image)
    assert spread.operations == alone.operations


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_workers_start_no_threads_of_their_own(four_cores, monkeypatch):
    assert free_cores() == 4
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(free_cores).result() == 1
    with multiprocessing.get_context("fork").Pool(1) as process:
        assert process.apply(free_cores) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert free_cores() == 2
