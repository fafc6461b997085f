"""`foveate acquire`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate import files
from foveate.camera.camera import load_scene
from foveate.camera.smooth import Acuity
from foveate.cli import flags
from foveate.cli.console import print_json, print_report
from foveate.cli.experiments import plan_experiments, run_experiments, show, varied_by_all
from foveate.cli.receipts import Outputs, named_files, protect
from foveate.errors import OptionError, check_choice
from foveate.images.writer import SUFFIXES, encode
from foveate.options import OPTIONS, Options, Part
from foveate.papers.acquisition.scenes import BACKGROUNDS, Stimulus
from foveate.papers.acquisition.sensors import SENSORS
from foveate.papers.acquisition.trials import Search, equal_bandwidth_rate
from foveate.targeting.templates.finder import BUDGET, annotate, find

_REAL = {*OPTIONS, "image", "template", "output"}
_SIMULATED = {"cycles", "snr", "background", "radius", "falloff", "floor", "sensor", "runs", "seed"}
_VARIED = {  # the flags that each experiment sets for itself
    "snr": {"cycles", "snr"},
    "frequency": {"cycles", "snr"},
    "noise": {"background"},
    "sensors": {"sensor", "snr"},
}


@flags.option_flags(
    Part.CAMERA, ["size", "shake"], budget=(BUDGET, "The most of the picture to read, 0.001 to 1.")
)
def acquire(
    context: typer.Context,
    options: Options,
    image: Annotated[Path | None, Argument(help="The picture to search.")] = None,
    template: Annotated[Path | None, Argument(help="What to find, at the same scale.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A picture of the scan path, or the experiments' folder."),
    ] = None,
    experiments: Annotated[
        list[str] | None, flags.experiment("snr, frequency, time, noise or sensors")
    ] = None,
    cycles: Annotated[float, flags.simulated("Target cycles per image.")] = Stimulus.cycles,
    snr: Annotated[float, flags.simulated("Signal to noise, in dB.")] = Stimulus.snr,
    background: Annotated[str, flags.one_of(BACKGROUNDS)] = Stimulus.background,
    radius: Annotated[
        float | None,
        flags.simulated("The half-power radius: 50 pixels, or 43 in the paper's sweeps."),
    ] = None,
    falloff: Annotated[float, flags.simulated("The exponent of the fall-off.")] = Acuity.falloff,
    floor: Annotated[float, flags.simulated("The periphery's least bandwidth.")] = Acuity.floor,
    sensor: Annotated[str, flags.one_of(SENSORS)] = Search.sensor,
    runs: flags.Runs = Search.runs,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Find a template in a picture. With neither, find simulated targets in noise."""
    if image:
        flags.allow_only(context, _REAL, "a search of a picture")
        if template is None:
            raise OptionError("give the template to find: foveate acquire IMAGE TEMPLATE")
        if output:
            check_choice("kind of picture", output.suffix.lower(), SUFFIXES)
            inputs = image, template, *named_files(options)
            protect(inputs, Outputs(named=[output], overwrite=overwrite))
        return _find(image, template, output, options, as_json)
    acuity = Acuity(Acuity.radius if radius is None else radius, falloff, floor)
    search = Search(Stimulus(cycles, snr, background), acuity, "bayesian", sensor, runs, options)
    if not experiments:
        flags.allow_only(context, _SIMULATED, "the headline case")
        return _headline(search, as_json)

    from foveate.papers.acquisition.experiments import EXPERIMENTS, SWEEP_RADII

    def setup(name: str) -> Search:
        own = radius or SWEEP_RADII.get(name, acuity.radius)
        return replace(search, acuity=replace(acuity, radius=own))

    free = _SIMULATED - varied_by_all(experiments, _VARIED)
    flags.allow_only(context, {*free, "experiments", "output"}, "this experiment")
    tables = plan_experiments(experiments, (output or Path()) / "acquire", overwrite)
    return run_experiments(tables, EXPERIMENTS, setup, as_json)


def _find(
    image: Path, template: Path, output: Path | None, options: Options, as_json: bool
) -> None:
    scene = load_scene(image, options)
    finding = find(scene, template, options=options)
    if output:
        files.write(output, encode(annotate(scene, finding), SUFFIXES[output.suffix.lower()]))
    line = "found, centred on x={x:g}, y={y:g}" if finding.box else "not found"
    line += ": confidence {confidence:.2f}, {pixels_read:,} pixels read ({share:.1%}), path {path}"
    print_report(finding.record() | {"options": options.record()}, line, as_json)


def _headline(search: Search, as_json: bool) -> None:
    from foveate.evaluation.tables import flattened
    from foveate.papers.acquisition.experiments import headline

    rows, rate = headline(search), equal_bandwidth_rate(search.acuity)
    if not as_json:
        stimulus = search.stimulus
        title = f"{stimulus.cycles:g} cycles at {stimulus.snr:g} dB in {stimulus.background} noise"
        show(f"{title}, {search.runs} runs, with 95% intervals", rows)
        typer.echo(f"By the paper's measure, {rate:.1f} Hz costs what a uniform 30 Hz does.")
        return
    records = {str(row["searcher"]): flattened(row) for row in rows}
    report = {
        **asdict(search.stimulus),
        "radius": search.acuity.radius,
        "sensor": search.sensor,
        "runs": search.runs,
        "seed": search.options.seed,
        "equal_bandwidth_hz": rate,
        "acquired": records["bayesian"]["acquired"],
        "controls": {name: records.pop(name) for name in ("blind", "evenly binned")},
        "searchers": records,
    }
    print_json(report)
