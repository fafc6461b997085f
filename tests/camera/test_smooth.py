import pickle

import numpy as np
import pytest
from scipy import ndimage, signal

import foveate
from foveate import Camera, Fovea, FoveateError, Glimpse, Observer
from foveate.camera.smooth import Acuity, Smooth, filter_bank
from tests.light import to_light, to_srgb


def test_the_filters_are_scipys_hamming_windowed_ones():
    for taps, cutoff in zip(filter_bank()[1:-1], np.linspace(0, 1, 30)[1:-1], strict=True):
        assert taps == pytest.approx(signal.firwin(21, cutoff, window="hamming"))


@pytest.mark.parametrize("grey", [False, True])
def test_each_pixel_comes_from_the_filter_nearest_its_bandwidth(photo, grey):
    scene = photo[:70, :101, [0, 0, 0] if grey else [0, 1, 2]]
    rows, columns = np.indices(scene.shape[:2])
    sigma = 17 / np.log(2) ** (1 / 1.5)
    bandwidth = np.maximum(np.exp(-((np.hypot(columns - 80, rows - 20) / sigma) ** 1.5)), 0.05)
    nearest = np.abs(bandwidth[..., None] - np.linspace(0, 1, 30)).argmin(-1)
    bank = [
        ndimage.convolve1d(ndimage.convolve1d(to_light(scene), taps, 0), taps, 1)
        for taps in filter_bank()
    ]
    glimpse = Camera(scene).read(Smooth(70, 101, 80, 20, Acuity(17, 1.5, 0.05)))
    expected = to_srgb(np.array(bank)[nearest, rows, columns])
    assert np.abs(glimpse.draw() - expected).max() < 0.501


def test_the_papers_fovea_has_its_bandwidth_and_is_charged_the_square():
    readout, camera = Smooth(256, 256, 128, 128), Camera(np.zeros((256, 256), np.uint8))
    camera.read(readout)
    assert readout.bandwidth().mean() == pytest.approx(0.3093, abs=5e-5)
    assert camera.ledger.pixels_read / 256**2 == pytest.approx(0.118, abs=5e-4)


def test_a_glimpse_survives_bytes_and_pickle(photo):
    glimpse = Camera(photo).read(Smooth(224, 224, 3.5, 200, Acuity(20, 2, 0.1)))
    assert Glimpse.from_bytes(glimpse.to_bytes()) == pickle.loads(pickle.dumps(glimpse)) == glimpse


@pytest.mark.parametrize("size", [(224, 224), (37, 201), (7, 224)])
@pytest.mark.parametrize("budget", [0.02, 0.1, 0.7])
def test_the_preset_spends_its_budget(photo, size, budget):
    result = foveate.reconstruct(photo[: size[0], : size[1]], budget, "smooth")
    assert 0.9 * budget <= result.share <= budget
    assert result.image.shape[:2] == size


@pytest.mark.parametrize("side", [1, 224])
def test_the_whole_budget_gives_the_scene(photo, side):
    assert (
        foveate.reconstruct(photo[:side, :side], 1, "smooth").image == photo[:side, :side]
    ).all()


def test_foveae_placed_by_hand_each_stay_sharp(photo):
    camera, observer = Camera(photo), Observer(224, 224, preset="smooth")
    for at in (40, 180):
        observer.see(camera.read(observer.readout_at(Fovea(at, at, 60))))
    for at in (40, 180):
        near = np.s_[at - 1 : at + 2, at]
        assert (observer.reconstruct()[near] == photo[near]).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Acuity(radius=0), "radius"),
        (lambda: Acuity(falloff=float("nan")), "falloff"),
        (lambda: Acuity(floor=1.5), "floor"),
        (lambda: Smooth(10, 10, 10, 3), "outside the scene"),
    ],
)
def test_senseless_geometry_is_named(make, cause):
    with pytest.raises(FoveateError, match=cause):
        make()
