from dataclasses import replace

import numpy as np
import pytest

from foveate import FoveateError
from foveate.papers.tracking.cameras import MODELS, CameraModel
from foveate.papers.tracking.paths import Paths
from foveate.papers.tracking.planner import plan, plans
from foveate.papers.tracking.simulation import Simulation, follow
from foveate.papers.uniform_camera import UNIFORM_BANDWIDTH
from tests.papers.oracles import filterpy_positions

SIMULATION = Simulation(runs=40, seconds=2)


@pytest.mark.parametrize("model", MODELS)
def test_the_filter_is_filterpys(model):
    paths = Paths.draw((1.0, 5.0), runs=2, seconds=1)
    frames = list(follow(paths, CameraModel(model, rate=143), "uncertainty"))
    for target, agility in enumerate(paths.agility):
        ours = np.array([frame.belief.position[:, 1, target] for frame in frames])
        assert ours == pytest.approx(filterpy_positions(frames, 1, target, agility), abs=1e-8)


def test_the_filter_errs_as_much_as_it_expects():
    paths = Paths.draw((0.3, 1.0, 10.0), runs=500, seconds=1)
    *_, last = follow(paths, CameraModel("extended", rate=30))
    squares = (last.belief.position - paths.positions[last.tick]) ** 2 / last.belief.covariance.pp
    assert squares.mean((0, 1)) == pytest.approx([1, 1, 1], abs=0.15)


@pytest.mark.parametrize(
    ("df", "rate", "share"), [(2, 62.5, 0.52), (3, 143, 0.53), (4, 250, 0.52), (2, 40, 0.33)]
)
def test_bandwidth_is_the_papers(df, rate, share):
    assert CameraModel(df=df, rate=rate).relative_bandwidth == pytest.approx(share, abs=0.005)


def test_error_grows_with_the_targets_between_two_uniform_cameras():
    camera = CameraModel(rate=60)
    lower, upper = (
        SIMULATION.errors(replace(camera, model="uniform", df=df)).mean() for df in (1, 4)
    )
    one, *more = (replace(SIMULATION, agility=(1.0,) * n).errors(camera).mean() for n in (1, 2, 10))
    assert one == pytest.approx(lower, rel=0.04)
    assert lower < more[0] < more[1] < upper


def test_the_extended_fovea_also_serves_neighbours():
    wide, narrow = (SIMULATION.errors(CameraModel("extended", radius=r)).mean() for r in (300, 10))
    assert wide < 0.95 * narrow


@pytest.mark.parametrize(
    ("model", "agility"),
    [("simplified", (20.0, 1, 1, 1)), ("extended", (1, 1, 20.0, 1)), ("extended", (1.0,) * 10)],
)
def test_the_uncertainty_scheduler_beats_round_robin(model, agility):
    simulation = replace(SIMULATION, camera=CameraModel(model), agility=agility)
    saved = simulation.errors() - replace(simulation, scheduler="uncertainty").errors()
    assert saved.mean() > 2 * saved.std() / np.sqrt(len(saved))


@pytest.mark.parametrize("exponent", [1, 2])
def test_the_planner_forecasts_the_simulation_and_picks_its_best(exponent):
    bandwidth, simulated = UNIFORM_BANDWIDTH / 4, {}
    best = plan(bandwidth, SIMULATION.agility, exponent=exponent)
    for each in [best, *plans(bandwidth, SIMULATION.agility, exponent=exponent)[1::4]]:
        camera = CameraModel(df=each.df, rate=each.rate, exponent=exponent)
        simulated[each] = SIMULATION.errors(camera, midway=True).mean()
        assert each.bandwidth <= bandwidth * (1 + 1e-9)
        assert each.mean_error == pytest.approx(simulated[each], rel=0.04)
    assert simulated[best] <= 1.01 * min(simulated.values())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: CameraModel(df=0.5), "df must be"),
        (lambda: CameraModel(rate=5000), "rate must be 1 to 1,000 Hz"),
        (lambda: CameraModel(variance=-1), "variance must be"),
        (lambda: Paths.draw(()), "targets must be"),
        (lambda: Paths.draw((1.0,) * 100, runs=1000), "runs × targets × seconds"),
        (lambda: replace(SIMULATION, scheduler="best").errors(), "unknown scheduler"),
        (lambda: plan(100, (1.0,)), "less than a frame a second"),
    ],
)
def test_senseless_options_are_named(make, cause):
    with pytest.raises(FoveateError, match=cause):
        make()
