"""Sensors add up light, and the observer derives from it, whatever the camera declares."""

import pickle
import struct
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
from foveate import Glimpse, Observer
from foveate.episode import run
from foveate.light import SRGB, bayer_channels, demosaic, through_bayer
from tests.light import to_light, to_srgb


def test_the_curve_is_srgb_and_its_own_inverse():
    levels = np.arange(256, dtype=np.uint8)
    np.testing.assert_allclose(SRGB.decode(levels), 255 * to_light(levels), atol=0.002)
    np.testing.assert_allclose(SRGB.encode(SRGB.decode(levels)), levels, atol=0.002)


@pytest.mark.parametrize("preset", ["default", "binned", "uniform", "smooth"])
@pytest.mark.parametrize(("profile", "grey"), [("ideal", 188), ("ideal-coded", 128)])
def test_a_fine_chessboard_averages_to_half_the_light(preset, profile, grey):
    board = (np.indices((128, 128)).sum(0) % 2 * 255).astype(np.uint8)
    result = foveate.reconstruct(board, 1 / 16, preset, profile=profile)
    assert abs(np.median(result.glimpses[0].samples) - grey) <= 1


def test_the_bayer_filter_keeps_its_mosaic_and_nothing_else(photo):
    scene, channels = photo[:51, :37], bayer_channels(51, 37)[..., None]
    mosaic = np.take_along_axis(scene, channels, 2)
    others_changed = np.where(np.arange(3) == channels, scene, 255 - scene)
    np.testing.assert_array_equal(np.take_along_axis(through_bayer(scene), channels, 2), mosaic)
    np.testing.assert_array_equal(
        through_bayer(scene[:50, :36]), through_bayer(others_changed[:50, :36])
    )


def test_demosaicing_is_exact_on_ramps():
    y, x = np.indices((12, 15))
    ramps = np.stack((5 * x + y, 3 * y + 40, 200 - 2 * x - 4 * y), -1)
    mosaic = np.take_along_axis(ramps, bayer_channels(12, 15)[..., None], 2)[..., 0]
    np.testing.assert_allclose(demosaic(mosaic)[2:-2, 2:-2], ramps[2:-2, 2:-2], atol=1e-3)


class HandMade:
    """A camera that declares nothing. `encode` codes its means of light."""

    height = width = 224

    def __init__(self, scene, encode=to_srgb, coded=False, noise=0, drift=0):
        self.values = scene.astype(float) if coded else to_light(scene)
        self.encode = (lambda means: means) if coded else encode
        self.noise, self.drift, self.shift = noise, drift, 0
        self.random = np.random.default_rng(0)

    def read(self, readout):
        values = ndimage.shift(self.values, (0, self.shift, 0), order=1, mode="nearest")
        self.shift += self.drift
        means = [
            values[row * readout.block + y :, column * readout.block + x :][:h, :w].mean((0, 1))
            for pattern, rows, columns, _ in readout.groups
            for row, column in zip(rows, columns, strict=True)
            for y, x, h, w in pattern
        ]
        levels = self.encode(np.array(means)) + self.random.normal(0, self.noise, (len(means), 3))
        return Glimpse(readout, levels.round().clip(0, 255).astype(np.uint8), noise=0)


def derives(result):
    """Whether any block was read only in part."""
    return any(
        sum(h * w for _, _, h, w in group.pattern) < glimpse.readout.block**2
        for glimpse in result.glimpses
        for group in glimpse.readout.groups
    )


def bt709(light):
    return 255 * np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)


@pytest.mark.parametrize("budget", [0.1, 0.3])
@pytest.mark.parametrize(
    ("made", "trusted"),
    [
        ({}, True),
        ({"coded": True}, True),
        ({"encode": bt709}, True),
        ({"encode": lambda light: 255 * light ** (1 / 1.8)}, True),
        ({"noise": 4}, False),
        ({"drift": 1 / 3}, False),
    ],
    ids=["light", "coded", "bt709", "gamma-1.8", "noise", "drift"],
)
def test_a_camera_that_declares_nothing_is_checked(photo, made, trusted, budget):
    camera = HandMade(photo, **made)
    result = run(camera, Observer(224, 224, budget))
    scene = camera.encode(camera.values).round().astype(np.uint8)
    declared = foveate.reconstruct(photo, budget, shake=int(not trusted))

    assert derives(result) == trusted
    assert result.share <= budget
    assert psnr(scene, result.image) > psnr(photo, declared.image) - 0.7
    replay = Observer(224, 224, budget)
    for glimpse in result.glimpses:
        replay.see(Glimpse.from_bytes(glimpse.to_bytes()))
    np.testing.assert_array_equal(replay.reconstruct(), result.image)


@pytest.mark.parametrize("coding", ["light", "coded", None])
@pytest.mark.parametrize("noise", [0, 2.5])
def test_a_glimpse_keeps_its_coding_in_bytes_and_pickles(photo, coding, noise):
    glimpse = replace(foveate.reconstruct(photo).glimpses[0], frame=7, noise=noise, coding=coding)
    for copy in (Glimpse.from_bytes(glimpse.to_bytes()), pickle.loads(pickle.dumps(glimpse))):
        assert (copy.frame, copy.noise, copy.coding) == (7, noise, coding)


def test_glimpses_of_version_1_replay_as_coded_values(photo):
    result, observer = foveate.reconstruct(photo, profile="ideal-coded"), Observer(224, 224)
    for glimpse in result.glimpses:
        readout = glimpse.readout.to_bytes()
        assert readout[0] == 1
        stored = struct.pack("<IfI", 0, 0, len(readout)) + readout + glimpse.samples.tobytes()
        observer.see(Glimpse.from_bytes(stored))
    np.testing.assert_array_equal(observer.reconstruct(), result.image)


@pytest.mark.parametrize("side", [32, 56])
def test_a_camera_that_the_least_budget_cannot_check_is_not_derived_from(photo, side):
    observer = Observer(side, side, 0.02)
    result = run(HandMade(photo[:side, :side], coded=True), observer)

    assert result.pixels_read > observer.allowance - 2
    assert not derives(result)


def test_a_check_that_reads_nothing_proves_nothing(photo):
    camera, observer = HandMade(photo, noise=4), Observer(224, 224)
    observer.see(camera.read(observer.next_readout()))
    check = observer.next_readout()
    nothing = replace(check, choice=np.zeros_like(check.choice))
    observer.see(Glimpse(nothing, np.zeros((0, 3), np.uint8)))

    assert observer.next_readout() == check


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_scene_passes_the_check(level):
    result = run(HandMade(np.full((224, 224, 3), level, np.uint8)), Observer(224, 224))
    assert derives(result)
    assert np.abs(result.image.astype(int) - level).mean() < 2
