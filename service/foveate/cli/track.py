"""`foveate track`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate.cli import experiments as simulation
from foveate.cli import flags
from foveate.cli.experiments import (
    Runs,
    allow_only,
    plan_experiments,
    run_experiments,
    show,
    varied_by_all,
)
from foveate.errors import OptionError
from foveate.options import check_range
from foveate.papers.tracking.cameras import MODELS, CameraModel
from foveate.papers.tracking.paths import MAX_TARGETS
from foveate.papers.tracking.planner import plan
from foveate.papers.tracking.simulation import SCHEDULERS, Pursuit

_REAL = {"video", "output", "budget", "preset", "detector", "annotate", "noise", "seed"}
_PLANNED = {"targets", "agility", "variance", "exponent"}
_SIMULATED = {*_PLANNED, "model", "df", "rate", "radius", "scheduler", "runs", "seed"}
_VARIED = {
    "rate": {"rate", "targets"},
    "bandwidth": {"df", "rate", "variance", "exponent"},
    "schedulers": {"model", "scheduler", "targets", "agility"},
    "plans": {"model", "df", "rate", "exponent", "radius"},
}


def track(
    context: typer.Context,
    video: Annotated[Path | None, Argument(help="A clip from a fixed camera.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder for results.", show_default=".")
    ] = None,
    budget: Annotated[float, Option(help="The share of each frame to read, 0.02 to 1.")] = 0.03,
    preset: Annotated[str, Option(help="default, or uniform for even bins.")] = "default",
    detector: Annotated[
        str | None,
        Option(help="Your own, as MODULE:NAME.", show_default="background subtraction"),
    ] = None,
    annotate: Annotated[bool, Option(help="Also write a video of the tracks and foveae.")] = True,
    noise: flags.Noise = 0,
    experiments: Annotated[
        list[str] | None, simulation.experiment("rate, bandwidth, schedulers or plans")
    ] = None,
    bandwidth: Annotated[
        float | None,
        simulation.flag("Choose the DF and frame rate for so many pixels a second.", "--plan"),
    ] = None,
    targets: Annotated[int, simulation.flag("How many.")] = 4,
    agility: Annotated[
        list[float] | None, simulation.flag("Repeat it for each target in turn; the rest have 1.")
    ] = None,
    model: Annotated[str, simulation.flag(f"The camera: {', '.join(MODELS)}.")] = CameraModel.model,
    df: Annotated[float, simulation.flag("The periphery's downsampling factor.")] = CameraModel.df,
    rate: Annotated[float, simulation.flag("Frames a second.")] = CameraModel.rate,
    variance: Annotated[
        float, simulation.flag("Of a foveal observation, in pixels².")
    ] = CameraModel.variance,
    exponent: Annotated[
        int, simulation.flag("Variance grows as DF to this power: 1 or 2.")
    ] = CameraModel.exponent,
    radius: Annotated[
        float, simulation.flag("The extended model's half-power radius.")
    ] = CameraModel.radius,
    scheduler: Annotated[str, simulation.choice(SCHEDULERS)] = Pursuit.scheduler,
    runs: Runs = Pursuit.runs,
    seed: flags.Seed = 0,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Follow what moves in a video. With none, follow simulated targets."""
    folder = output or Path()
    if video:
        allow_only(context, _REAL, "a video")
        from foveate.cli.track_video import track_clip

        return track_clip(
            video, folder, budget, preset, detector, annotate, noise, seed, as_json, overwrite
        )
    agilities = _agilities(targets, agility or [])
    if bandwidth is not None:
        allow_only(context, {*_PLANNED, "bandwidth"}, "a plan")
        best = asdict(plan(bandwidth, agilities, variance, exponent))
        line = "DF {df} at {rate:.1f} Hz: {bandwidth:,.0f} pixels a second, error {mean_error:.3f}"
        return typer.echo(json.dumps(best) if as_json else line.format_map(best))
    camera = CameraModel(model, df, rate, variance, exponent, radius)
    pursuit = Pursuit(camera, agilities, scheduler, runs, seed=seed)
    if experiments:
        from foveate.papers.tracking.experiments import EXPERIMENTS

        free = _SIMULATED - varied_by_all(experiments, _VARIED)
        allow_only(context, {*free, "experiments", "output"}, "this experiment")
        tables = plan_experiments(experiments, folder / "track", overwrite)
        return run_experiments(tables, EXPERIMENTS, lambda _: pursuit, as_json)
    allow_only(context, _SIMULATED, "the headline case")
    if model != "extended":
        allow_only(context, _SIMULATED - {"radius"}, f"the {model} model")
    return _headline(pursuit, as_json)


def _agilities(targets: int, given: list[float]) -> tuple[float, ...]:
    check_range("targets", targets, 1, MAX_TARGETS)
    if len(given) > targets:
        raise OptionError(f"--agility is given {len(given)} times, for {targets} targets")
    return (*given, *[1.0] * (targets - len(given)))


def _headline(pursuit: Pursuit, as_json: bool) -> None:
    from foveate.evaluation.tables import flattened
    from foveate.papers.tracking.experiments import headline

    rows, targets = headline(pursuit), len(pursuit.agility)
    if not as_json:
        show(f"{targets} targets, {pursuit.runs} runs: error in pixels, with 95% intervals", rows)
        return
    ours, uniform, binned = records = [flattened(row) for row in rows]
    report = {
        "targets": targets,
        "scheduler": pursuit.scheduler,
        "runs": pursuit.runs,
        "mean_error": ours["mean_error"],
        "uniform_mean_error": uniform["mean_error"],
        "binned_mean_error": binned["mean_error"],
        "relative_bandwidth": ours["relative_bandwidth"],
        "cameras": records,
    }
    typer.echo(json.dumps(report, indent=2))
