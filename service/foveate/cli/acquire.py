"""`foveate acquire`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate import files
from foveate.camera.smooth import Acuity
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
from foveate.cli.receipts import Outputs, protect
from foveate.errors import OptionError
from foveate.images import read_scene
from foveate.images.writer import SUFFIXES, encode
from foveate.options import check_choice
from foveate.papers.acquisition.optics import SENSORS
from foveate.papers.acquisition.scenes import BACKGROUNDS, Task
from foveate.papers.acquisition.trials import Search, equal_bandwidth_rate
from foveate.targeting import templates
from foveate.targeting.templates.finder import BUDGET, annotate

_REAL = {"image", "template", "budget", "noise"}
_SIMULATED = {"cycles", "snr", "background", "radius", "falloff", "floor", "sensor", "runs", "seed"}
_VARIED = {
    "snr": {"cycles", "snr"},
    "frequency": {"cycles", "snr"},
    "noise": {"background"},
    "sensors": {"sensor", "snr"},
}


def acquire(
    context: typer.Context,
    image: Annotated[Path | None, Argument(help="The picture to search.")] = None,
    template: Annotated[Path | None, Argument(help="What to find, at its size in it.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A picture of the scan path, or the experiments' folder."),
    ] = None,
    budget: Annotated[float, Option(help="The most of the picture to read, 0.02 to 1.")] = BUDGET,
    noise: flags.Noise = 0,
    experiments: Annotated[
        list[str] | None, simulation.experiment("snr, frequency, time, noise or sensors")
    ] = None,
    cycles: Annotated[float, simulation.flag("The target's cycles an image.")] = Task.cycles,
    snr: Annotated[float, simulation.flag("In dB.")] = Task.snr,
    background: Annotated[str, simulation.choice(BACKGROUNDS)] = Task.background,
    radius: Annotated[
        float | None,
        simulation.flag(
            "The fovea's half-power radius: 50 pixels, or 43 in the paper's two sweeps."
        ),
    ] = None,
    falloff: Annotated[float, simulation.flag("The exponent of the fall-off.")] = Acuity.falloff,
    floor: Annotated[float, simulation.flag("The periphery's least bandwidth.")] = Acuity.floor,
    sensor: Annotated[str, simulation.choice(SENSORS)] = Search.sensor,
    runs: Runs = Search.runs,
    seed: flags.Seed = 0,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Find a template in a picture. With neither, find simulated targets in noise."""
    if image:
        allow_only(context, {*_REAL, "output", "seed"}, "a search of a picture")
        if template is None:
            raise OptionError("give the template to find: foveate acquire IMAGE TEMPLATE")
        if output:
            check_choice("kind of picture", output.suffix.lower(), SUFFIXES)
            protect([image, template], Outputs(named=[output], overwrite=overwrite))
        return _find(image, template, output, budget, noise, seed, as_json)
    acuity = Acuity(Acuity.radius if radius is None else radius, falloff, floor)
    search = Search(Task(cycles, snr, background), acuity, "bayesian", sensor, runs, seed)
    if not experiments:
        allow_only(context, _SIMULATED, "the headline case")
        return _headline(search, as_json)

    from foveate.papers.acquisition.experiments import EXPERIMENTS, SWEEP_RADII

    def setup(name: str) -> Search:
        own = radius or SWEEP_RADII.get(name, acuity.radius)
        return replace(search, acuity=replace(acuity, radius=own))

    free = _SIMULATED - varied_by_all(experiments, _VARIED)
    allow_only(context, {*free, "experiments", "output"}, "this experiment")
    tables = plan_experiments(experiments, (output or Path()) / "acquire", overwrite)
    return run_experiments(tables, EXPERIMENTS, setup, as_json)


def _find(
    image: Path,
    template: Path,
    output: Path | None,
    budget: float,
    noise: float,
    seed: int,
    as_json: bool,
) -> None:
    scene = read_scene(image)
    finding = templates.find(scene, template, budget, noise, seed)
    if output:
        files.write(output, encode(annotate(scene, finding), SUFFIXES[output.suffix.lower()]))
    line = "found, centred on x={x:g}, y={y:g}" if finding.box else "not found"
    line += ": confidence {confidence:.2f}, {pixels_read:,} pixels read ({share:.1%}), path {path}"
    record = finding.record()
    typer.echo(json.dumps(record) if as_json else line.format_map(record))


def _headline(search: Search, as_json: bool) -> None:
    from foveate.evaluation.tables import flattened
    from foveate.papers.acquisition.experiments import headline

    rows, rate = headline(search), equal_bandwidth_rate(search.acuity)
    if not as_json:
        task = search.task
        title = f"{task.cycles:g} cycles at {task.snr:g} dB in {task.background} noise"
        show(f"{title}, {search.runs} runs, with 95% intervals", rows)
        typer.echo(f"By the paper's measure, {rate:.1f} Hz costs what a uniform 30 Hz does.")
        return
    records = {str(row["searcher"]): flattened(row) for row in rows}
    report = {
        **asdict(search.task),
        "radius": search.acuity.radius,
        "sensor": search.sensor,
        "runs": search.runs,
        "equal_bandwidth_hz": rate,
        "acquired": records["bayesian"]["acquired"],
        "controls": {name: records.pop(name) for name in ("blind", "evenly binned")},
        "searchers": records,
    }
    typer.echo(json.dumps(report, indent=2))
