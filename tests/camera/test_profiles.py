import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
from foveate import Camera, FoveateError, Glimpse, Observer, Profile
from foveate.camera.bins import EvenBins
from foveate.episode import run
from foveate.ledger import Energy, Link
from foveate.observer.presets import PRESETS
from foveate.options import Options
from foveate.profiles import NAMES
from foveate.stopping import Inquiry
from tests.camera.test_light import to_light

BAYER, MONOCHROME = Profile(colour_filter="bayer"), Profile(colour_filter="monochrome")


@pytest.mark.parametrize(("side", "exposure"), [(1, 1), (4, 1), (4, 0.25)])
def test_noise_follows_emva_1288(side, exposure):
    grey, profile = np.full((256, 256, 3), 150, np.uint8), Profile(electrons=200, read_noise=6)
    readout = EvenBins(256, 256, 256 // side, 256 // side, exposure=exposure)
    light = to_light(Camera(grey, profile=profile).read(readout).samples)
    signal = to_light(150) * 200 * exposure * side**2
    assert light.mean() == pytest.approx(to_light(150), rel=0.01)
    assert light.mean() / light.std() == pytest.approx(signal / np.sqrt(signal + 36), rel=0.04)


def test_the_full_well_caps_the_signal_and_the_bit_depth_the_levels(photo):
    def whole(**figures):
        return foveate.reconstruct(photo, 1, profile=Profile(**figures)).image

    np.testing.assert_array_equal(whole(electrons=1e6, full_well=500), whole(electrons=500))
    assert len(np.unique(whole(bit_depth=4))) == 16


def test_motion_blurs_one_exposure_and_shifts_several():
    (dot := np.zeros((41, 41, 3), np.uint8))[20, 20] = 255

    def centre_and_spread(glimpse):
        light = to_light(glimpse.draw()[..., 0])
        places = np.indices(light.shape).reshape(2, -1) - 20
        spread = np.trace(np.cov(places, aweights=light.ravel(), ddof=0))
        return np.average(places, 1, light.ravel()), spread

    centre, spread = centre_and_spread(
        Camera(dot, profile=Profile(motion=12)).read(EvenBins(41, 41, 41, 41))
    )
    assert np.hypot(*centre) < 0.1
    assert spread == pytest.approx(12**2 / 12, abs=0.6)
    camera = Camera(dot, profile=Profile(motion=12, latency=0.25))
    first, second = (
        centre_and_spread(camera.read(EvenBins(41, 41, 41, 41, exposure=0.25)))[0] for _ in range(2)
    )
    assert np.hypot(*(second - first)) == pytest.approx(12 * (0.25 + 0.25), abs=0.1)


@pytest.mark.parametrize("profile", [*NAMES, BAYER, MONOCHROME, Profile(exposures=3)], ids=str)
@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_runs_and_replays_or_is_refused_with_those_that_run(photo, profile, preset):
    scene, camera = photo[:75, :101], Profile.load(profile)
    if not PRESETS[preset].runs_on(camera):
        with pytest.raises(FoveateError, match=r"it can run .*binned, uniform"):
            foveate.reconstruct(scene, preset=preset, profile=profile)
        return
    result = foveate.reconstruct(scene, preset=preset, profile=profile)
    replay = Observer(75, 101, preset=preset, profile=profile)
    for glimpse in result.glimpses:
        replay.see(pickle.loads(pickle.dumps(Glimpse.from_bytes(glimpse.to_bytes()))))

    np.testing.assert_array_equal(replay.reconstruct(), result.image)
    assert result.pixels_read <= replay.allowance
    assert len(result.glimpses) <= (camera.exposures or 7)
    assert result.totals.conversions == sum(each.samples.size for each in result.glimpses)
    if camera.shares_time:
        assert sum(each.readout.exposure for each in result.glimpses) <= 1.0001


@pytest.mark.parametrize("budget", [0.02, 0.05, 0.15, 0.3, 0.6, 1])
@pytest.mark.parametrize("preset", ["default", "binned"])
def test_on_a_bayer_sensor_the_budget_counts_conversions(photo, preset, budget):
    result = foveate.reconstruct(photo, budget, preset, profile=BAYER)
    usable = min(budget, 0.375) if preset == "default" and budget < 1 else budget
    assert 0.9 * usable * 224**2 < result.totals.conversions == result.pixels_read
    assert result.share <= budget
    plain = foveate.reconstruct(photo, budget, "uniform", profile=BAYER).image
    lead = 1 if preset == "default" and 0.1 < budget < 1 else -1
    assert psnr(photo, result.image) > max(psnr(photo, plain) + lead, 16 + 14 * budget)
    np.testing.assert_allclose(result.image.mean((0, 1)), photo.mean((0, 1)), atol=12)


def test_a_monochrome_camera_gives_luminance(photo):
    picture = foveate.reconstruct(photo, 1, profile=MONOCHROME).image
    luminance = to_light(photo) @ [0.2126, 0.7152, 0.0722]
    np.testing.assert_allclose(to_light(picture), luminance[..., None].repeat(3, 2), atol=0.005)
    assert not np.ptp(foveate.reconstruct(photo, profile=MONOCHROME).image, axis=2).any()


@pytest.mark.parametrize("costly", [{"electrons": 30}, {"motion": 4}, {"exposures": 2}])
def test_default_takes_one_exposure_where_more_cost_too_much(photo, costly):
    ours, rival = (
        foveate.reconstruct(photo, preset=preset, profile=Profile(**costly))
        for preset in ("default", "binned")
    )
    assert len(ours.glimpses) == 1
    np.testing.assert_array_equal(ours.image, rival.image)
    assert len(foveate.reconstruct(photo, profile=Profile(electrons=1e5)).glimpses) > 2


def test_a_camera_refuses_an_observer_that_does_not_know_its_profile(photo):
    for profile, cause in ((BAYER, "colour filter is bayer"), (Profile(windows=8), "8 windows")):
        with pytest.raises(FoveateError, match=cause):
            run(Camera(photo, profile=profile), Observer(224, 224))


def test_a_camera_with_few_bin_sizes_reads_the_finest_that_the_budget_buys(photo):
    result = foveate.reconstruct(photo, 0.1, "uniform", profile=Profile(bins=[1, 2, 4]))
    assert result.pixels_read == 56**2
    with pytest.raises(FoveateError, match=r"bins by 4 at most.* 0\.063 or more"):
        foveate.reconstruct(photo, 0.05, "uniform", profile=Profile(bins=[1, 2, 4]))


def test_the_ledger_gives_rows_frame_rate_and_energy(photo):
    profile = Profile(frame_time=0.01, row_time=1e-5, conversion_energy=10, link_energy=30)
    totals = foveate.reconstruct(photo, 1 / 16, "binned", profile=profile).totals
    link, energy = Link(1e6, profile=profile), Energy.of(totals, profile)

    assert (totals.rows, totals.conversions) == (56, 3 * 56**2)
    assert link.frame_rate(totals) == pytest.approx(1 / (0.01 + 56e-5 + 56**2 / 1e6))
    assert link.uniform_frame_rate(totals) == pytest.approx(1 / (0.01 + 224e-5 + 224**2 / 1e6))
    assert energy.readout + energy.link == pytest.approx(energy.whole_frames / 16)
    assert energy.whole_frames == pytest.approx(3 * 224**2 * 40e-12)
    assert energy.total > energy.networks > energy.whole_frames
    assert foveate.reconstruct(photo, preset="uniform").operations == 0


def test_a_superpixel_readout_counts_each_row_of_samples_once(photo):
    for glimpse in foveate.reconstruct(photo, 0.15).glimpses:
        readout = glimpse.readout
        tops = {
            row * readout.block + part.top
            for pattern, rows, _, _ in readout.groups
            for row in rows
            for part in pattern
        }
        assert readout.rows_read == len(tops)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_is_read_from_toml(tmp_path, encoding):
    text = '# My caméra\r\ncolour_filter = "bayer"\r\nelectrons = 5e3\r\nbins = [2, 1]\r\n'
    (path := tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    assert Profile.load(str(path)) == replace(BAYER, name=str(path), electrons=5000, bins=(1, 2))


@pytest.mark.parametrize(
    "line",
    [
        "electrons = -5",
        "electrons = nan",
        'electrons = "many"',
        "full_well = 0",
        "read_noise = 3",
        "bit_depth = 10.5",
        "bit_depth = true",
        "bins = []",
        "bins = [0]",
        "bins = 4",
        "windows = 0",
        "exposures = 0",
        "latency = -1",
        "motion = inf",
        "row_time = 5",
        'colour_filter = "cmyk"',
        "coding = [1]",
        "fullwell = 1000",
    ],
)
def test_a_senseless_profile_is_refused_with_the_fields_name(tmp_path, line):
    (path := tmp_path / "bad.toml").write_text(line)
    with pytest.raises(FoveateError, match=f"bad.toml: .*{line.split()[0]}"):
        foveate.Options(profile=path)


@pytest.mark.parametrize("budget", [0.02, 0.1, 1])
def test_early_stop_asks_for_no_bin_that_the_camera_lacks(photo, budget):
    inquiry = Inquiry.begin(
        photo, Options(budget, "uniform", profile=Profile(bins=(1, 4, 8)), early_stop=True)
    )
    while inquiry.next_picture() is not None:
        assert inquiry.result.share <= budget
    assert {glimpse.readout.areas() for glimpse in inquiry.result.glimpses} <= {1, 16, 64}


def test_a_budget_between_two_bin_sizes_keeps_foveating(photo):
    less, more = (foveate.reconstruct(photo, b, profile="superpixel") for b in (0.45, 0.9))
    assert more.glimpses == less.glimpses  # each reads every grey detail


def test_memory_does_not_grow_with_how_far_the_scene_has_moved(photo):
    camera = Camera(photo[:16, :16], profile=Profile(motion=64, latency=100))
    tracemalloc.start()
    for _ in range(3):
        camera.read(EvenBins(16, 16, 4, 4))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000
