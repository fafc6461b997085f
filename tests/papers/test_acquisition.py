import math
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from foveate import Camera, FoveateError
from foveate.camera.smooth import Acuity
from foveate.options import Options
from foveate.papers.acquisition.evidence import Evidence
from foveate.papers.acquisition.information import information_map, quantise
from foveate.papers.acquisition.scenes import Stimulus
from foveate.papers.acquisition.searchers import SEARCHERS
from foveate.papers.acquisition.sensors import SENSORS
from foveate.papers.acquisition.trials import Search, equal_bandwidth_rate
from foveate.papers.intervals import share
from tests.papers.oracles import sklearn_information


def frames(stimulus, count=1, seed=0):
    return list(islice(stimulus.frames(128, 128, np.random.default_rng(seed)), count))


def test_97_hz_costs_what_a_uniform_30_does():
    assert equal_bandwidth_rate(Acuity()) == pytest.approx(97, abs=0.05)


def test_the_target_has_its_frequency_and_its_snr():
    target = Stimulus(cycles=140, snr=-6).target()
    spectrum = np.abs(np.fft.rfft2(target, (256, 256)))[:128]
    assert np.hypot(*np.unravel_index(spectrum.argmax(), spectrum.shape)) == pytest.approx(
        140, abs=1
    )
    noise = frames(Stimulus(snr=-60))[0].var()
    assert 10 * np.log10(np.mean(target**2) / noise) == pytest.approx(-6, abs=0.1)


@pytest.mark.parametrize(("colour", "slope"), [("white", 0), ("pink", -1), ("red", -2)])
def test_noise_has_the_spectrum_of_its_colour(colour, slope):
    power = np.abs(np.fft.fft2(frames(Stimulus(snr=-60, background=colour))[0][..., 0])) ** 2
    radii = np.hypot(*np.meshgrid(*[np.fft.fftfreq(256)] * 2))
    fitted = np.polyfit(np.log(radii[radii > 0]), np.log(power[radii > 0]), 1)[0]
    assert fitted == pytest.approx(slope, abs=0.06)


@pytest.mark.parametrize(
    ("background", "fresh"), [("red", 0), ("mixed", 0.5), ("varying-white", 1)]
)
def test_only_fresh_noise_changes_between_frames(background, fresh):
    first, second = frames(Stimulus(background=background), 2)
    assert (first - second.astype(float)).var() / (2 * 16**2) == pytest.approx(fresh, abs=0.03)


@settings(max_examples=12)
@given(st.integers(1, 50), st.integers(1, 50), st.integers(1, 8), st.integers(0, 99))
def test_the_information_map_is_scikit_learns(height, width, values, seed):
    random = np.random.default_rng(seed)
    picture = random.integers(values, size=(height + 2, width + 3), dtype=np.uint8)
    target = quantise(random.normal(size=(height, width)))
    expected = sklearn_information(picture, target)
    assert information_map(picture, target) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("searcher", SEARCHERS)
def test_searchers_start_at_the_centre_and_never_return(searcher):
    for trial in Search(Stimulus(115, -40), Acuity(30), searcher, runs=2).trials():
        assert trial.path[0] == (128, 128)
        assert all(math.dist(*pair) > 30 for pair in combinations(trial.path, 2))
        assert trial.acquired == (math.dist(trial.path[-1], trial.target) <= 30)
        assert trial.acquired or len(trial.path) == 10
        model = SENSORS["smooth"](Acuity(30))
        assert trial.pixels_read == sum(model.readout(*at).cost for at in trial.path)


@pytest.mark.parametrize(
    ("searcher", "sensor"),
    [("mutual-information", "smooth"), *(("bayesian", sensor) for sensor in SENSORS)],
)
def test_a_plain_target_takes_one_saccade(searcher, sensor):
    for trial in Search(Stimulus(29, -2), searcher=searcher, sensor=sensor, runs=5).trials():
        assert trial.acquired
        assert len(trial.path) <= 2


def test_the_bayesian_searcher_is_the_quickest_even_3_db_down():
    def placements(searcher, snr):
        search = Search(Stimulus(snr=snr), searcher=searcher, runs=20)
        return sum(len(trial.path) for trial in search.trials())

    assert placements("bayesian", -17) < placements("mutual-information", -14)
    assert placements("bayesian", -17) < placements("blind", -17)


def test_the_cameras_options_reach_the_trials():
    search = Search(runs=4)
    assert replace(search, options=Options(noise=64)).trials() != search.trials()


def evidence_from(stimulus, scenes, sensor="smooth"):
    model = SENSORS[sensor](Acuity())
    evidence = Evidence(stimulus, model)
    for scene in scenes:
        glimpse = Camera(scene).read(model.readout(128, 128))
        evidence.add(glimpse.draw()[..., 0], model.resolutions(128, 128))
    return evidence


@pytest.mark.parametrize(("background", "looks"), [("white", 1), ("varying-white", 4)])
def test_four_looks_add_up_only_where_the_noise_changes(background, looks):
    stimulus = Stimulus(background=background)
    ideal = looks * 1600 * 10 ** (stimulus.snr / 10)  # the d'² of a matched filter
    assert 1 / evidence_from(stimulus, frames(stimulus, 4)).variance[108, 108] == pytest.approx(
        ideal, rel=0.02
    )


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("background", ["white", "mixed"])
def test_evidence_errs_about_as_much_as_it_expects(sensor, background):
    stimulus = Stimulus(background=background)
    evidence = evidence_from(stimulus, frames(replace(stimulus, snr=-60), 3), sensor)
    estimate = evidence.log_ratio() * evidence.variance + 0.5
    assert 0.7 < (estimate / np.sqrt(evidence.variance)).std() < 1.15


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_intervals_are_wilsons(hits):
    ours, theirs = share([n < hits for n in range(20)]), stats.binomtest(hits, 20)
    assert (ours.low, ours.high) == pytest.approx(theirs.proportion_ci(method="wilson"), abs=1e-4)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Stimulus(cycles=300), "cycles must be"),
        (lambda: Stimulus(snr=float("nan")), "snr must be"),
        (lambda: Stimulus(background="blue"), "unknown background 'blue'"),
        (lambda: Search(runs=0), "runs must be"),
    ],
)
def test_senseless_options_are_named(make, cause):
    with pytest.raises(FoveateError, match=cause):
        make()
