"""The paper's tracking experiments, and ours. Each varies a `Simulation` and gives a table."""

from collections.abc import Callable
from dataclasses import replace

from foveate.evaluation.tables import Chart, Row, Table
from foveate.papers.intervals import mean
from foveate.papers.tracking.cameras import CameraModel
from foveate.papers.tracking.planner import plans
from foveate.papers.tracking.simulation import SCHEDULERS, Simulation
from foveate.papers.uniform_camera import UNIFORM_BANDWIDTH, UNIFORM_RATE

PAPER_CAMERAS = ((2, 62.5), (3, 143.0), (4, 250.0))
"""Each DF and frame rate that the paper sets against the uniform camera."""

RULES = {1: "periphery DF·σ²", 2: "periphery DF²·σ²"}


def headline(simulation: Simulation) -> list[Row]:
    """The foveated camera, the uniform one at 30 Hz, and even bins at its rate and bandwidth."""
    camera = simulation.camera
    cameras = {camera.model: camera, "uniform 30 Hz": _uniform(camera, UNIFORM_RATE)}
    cameras["evenly binned"] = _binned_like(camera)
    return [
        {"camera": name, "df": each.df, "rate_hz": each.rate, **_scores(simulation, each)}
        for name, each in cameras.items()
    ]


def against_rate(simulation: Simulation) -> Table:
    """Between its bounds: uniform cameras of the fovea's variance, and of the periphery's."""
    camera = simulation.camera
    lines = {
        "upper bound: evenly binned": (4, replace(camera, model="uniform")),
        **{f"{n} target{'s' * (n > 1)}": (n, camera) for n in (10, 6, 4, 3, 2, 1)},
        "lower bound: uniform": (4, _uniform(camera, camera.rate)),
    }
    rows: list[Row] = [
        {"camera": name, "rate_hz": rate}
        | _scores(
            replace(simulation, agility=simulation.agility[:1] * targets), replace(each, rate=rate)
        )
        for name, (targets, each) in lines.items()
        for rate in (15, 30, 60, 125, 250, 500)
    ]
    chart = Chart("rate_hz", ("mean_error",), "camera", logarithmic=True)
    return Table(f"Error in pixels against frame rate, at DF {camera.df:g}", rows, chart)


def at_equal_bandwidth(simulation: Simulation) -> Table:
    rows: list[Row] = []
    for exponent, rule in RULES.items():
        for variance in (0.5, 1, 2, 4, 8, 16):
            camera = replace(simulation.camera, variance=variance, exponent=exponent)
            cameras = {"uniform, 30 Hz": _uniform(camera, UNIFORM_RATE)}
            for df, rate in PAPER_CAMERAS:
                cameras[f"DF {df}, {rate:g} Hz"] = replace(camera, df=df, rate=rate)
            cameras["evenly binned by 4, 250 Hz"] = replace(camera, model="uniform", df=4, rate=250)
            rows += [
                {"rule": rule, "variance": variance, "camera": name, **_scores(simulation, each)}
                for name, each in cameras.items()
            ]
    chart = Chart("variance", ("mean_error",), "camera", "rule", logarithmic=True)
    return Table("Error in pixels, on no more than the uniform camera's bandwidth", rows, chart)


def against_scheduler(simulation: Simulation) -> Table:
    """The first target is `agility` times as agile as the rest. `saved` is paired, run by run."""
    rows: list[Row] = []
    for agility in (1, 3, 10, 30):
        for model, targets in (("simplified", 4), ("extended", 4), ("extended", 10)):
            mixed = replace(simulation, agility=(agility,) + (1,) * (targets - 1))
            camera = replace(simulation.camera, model=model)
            errors = {name: replace(mixed, scheduler=name).errors(camera) for name in SCHEDULERS}
            errors["evenly binned"] = mixed.errors(_binned_like(camera))
            rows += [
                {"case": f"{model}, {targets} targets", "agility": agility, "scheduler": name}
                | {"mean_error": mean(each), "saved": mean(1 - each / errors["round-robin"])}
                for name, each in errors.items()
            ]
    chart = Chart("agility", ("mean_error", "saved"), "scheduler", "case", logarithmic=True)
    return Table("Error in pixels, and the share of round-robin's that is saved", rows, chart)


def against_plan(simulation: Simulation) -> Table:
    """The planner's forecast for each DF at the uniform camera's bandwidth, beside a simulation."""
    rows: list[Row] = []
    for exponent, rule in RULES.items():
        base = CameraModel(variance=simulation.camera.variance, exponent=exponent)
        for plan in plans(UNIFORM_BANDWIDTH, simulation.agility, base.variance, exponent)[:12]:
            error = mean(simulation.errors(replace(base, df=plan.df, rate=plan.rate), midway=True))
            row: Row = {"rule": rule, "df": plan.df, "rate_hz": plan.rate}
            rows.append(row | {"forecast": plan.mean_error, "mean_error": error})
    chart = Chart("df", ("mean_error",), "rule")
    return Table("Error in pixels midway between frames, at the uniform bandwidth", rows, chart)


EXPERIMENTS: dict[str, Callable[[Simulation], Table]] = {
    "rate": against_rate,
    "bandwidth": at_equal_bandwidth,
    "schedulers": against_scheduler,
    "plans": against_plan,
}


def _scores(simulation: Simulation, camera: CameraModel) -> Row:
    error = mean(simulation.errors(camera))
    return {"relative_bandwidth": camera.relative_bandwidth, "mean_error": error}


def _uniform(camera: CameraModel, rate: float) -> CameraModel:
    return replace(camera, model="uniform", df=1, rate=rate)


def _binned_like(camera: CameraModel) -> CameraModel:
    """Even bins at the camera's frame rate and bandwidth."""
    ratio = _uniform(camera, camera.rate).relative_bandwidth / camera.relative_bandwidth
    return replace(camera, model="uniform", df=max(ratio**0.5, 1))
