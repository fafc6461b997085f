"""`foveate evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate import files
from foveate.arrays import Colour
from foveate.cli import flags
from foveate.cli.console import complain, progress
from foveate.cli.receipts import Outputs, protect
from foveate.errors import OptionError, needs
from foveate.images.folders import find_images
from foveate.integrations.ray_cluster import cluster_map
from foveate.observer.networks.models import as_models
from foveate.observer.policies import load_policy
from foveate.options import CPU, MAX_SIZE
from foveate.server.settings import Settings

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _as_in_serve(name: str, min: int | None = None, max: int | None = None) -> Any:
    """A classifier's flag, which also goes by the longer name that it has in `foveate serve`."""
    text = Settings.model_fields[f"classifier_{name}"].description
    return Option(f"--{name}", f"--classifier-{name}", help=text, min=min, max=max)


def evaluate(
    folder: Annotated[
        Path, Argument(help="Images: with a labels.csv, a sub-folder a class, or no labels.")
    ],
    classifier: Annotated[
        str, Option(help="A timm name, an ONNX file or http://HOST/v2/models/NAME.")
    ],
    budgets: Annotated[
        list[str] | None,
        Option(
            "--budgets",
            "--budget",
            help="Shares of the pixels, between commas.",
            show_default="each preset's own",
        ),
    ] = None,
    presets: Annotated[
        list[str],
        Option(
            "--presets", "--preset", help="Presets, between commas. uniform is always measured."
        ),
    ] = ["default"],  # noqa: B006
    early_stop: Annotated[
        bool,
        Option("--early-stop", help="Stop at the same label twice, with a confidence above 0.5."),
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the JSON here.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw accuracy against pixels: .png, .svg or .pdf.")
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, help="Use so many images, spread over the folder.")
    ] = None,
    unlabelled: Annotated[
        bool,
        Option("--unlabelled", help="Ignore labels, and measure agreement with the originals."),
    ] = False,
    classes: Annotated[
        Path | None, Option(help=Settings.model_fields["classes"].description)
    ] = None,
    size: Annotated[int | None, _as_in_serve("size", min=1, max=MAX_SIZE)] = None,
    crop: Annotated[float | None, _as_in_serve("crop")] = None,
    mean: Annotated[Colour | None, _as_in_serve("mean")] = None,
    std: Annotated[Colour | None, _as_in_serve("std")] = None,
    half: Annotated[bool, Option("--half", help="Run a timm classifier in bfloat16.")] = False,
    policy: Annotated[
        str | None, Option(help="Your own saccade policy: an ONNX file, or module:name.")
    ] = None,
    seed: flags.Seed = 0,
    noise: flags.Noise = 0,
    shake: flags.Shake = 0,
    models: flags.ModelFolder = None,
    provider: flags.Provider = CPU,
    ray: flags.Ray = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Measure what foveation costs a classifier, beside the evenly binned camera."""
    from rich.console import Console

    from foveate import evaluation

    shares = _numbers(_split(budgets)) if budgets else None
    read = [
        *find_images(folder),
        *folder.glob("*.[cC][sS][vV]"),
        Path(classifier),
        *map(Path, filter(None, [classes, policy])),
    ]
    protect(read, Outputs(named=list(filter(None, (output, plot))), overwrite=overwrite))
    if plot:
        _check_plot(plot)
    own_policy = load_policy(policy, provider) if policy else None
    spread = cluster_map(ray) if ray else map
    judge = evaluation.load_classifier(
        classifier, size, mean, std, half, provider, crop=crop, classes=classes
    )
    report = evaluation.evaluate(
        folder,
        judge,
        shares,
        _split(presets),
        early_stop=early_stop,
        seed=seed,
        models=as_models(models, provider).checked(),
        policy=own_policy,
        noise=noise,
        shake=shake,
        limit=limit,
        unlabelled=unlabelled,
        mapper=lambda work, batches: progress(spread(work, batches), "Evaluating", len(batches)),
    )
    if as_json:
        typer.echo(report.to_json())
    else:
        Console(width=max(Console().width, 110)).print(report.table())
    if output:
        files.write(output, report.to_json())
    if plot:
        report.plot(plot)
    for failure in report.failures:
        complain(failure)
    if report.failures:
        raise typer.Exit(1)


def _split(values: list[str]) -> list[str]:
    return " ".join(values).replace(",", " ").split()


def _numbers(words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise OptionError(f"budgets must be numbers, such as 0.05,0.1: {error}") from error


def _check_plot(path: Path) -> None:
    """Fail before the long run, not after it."""
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise OptionError(f"cannot draw {path}; expected one of {', '.join(PLOT_SUFFIXES)}")
    with needs("train", "A plot"):
        import matplotlib  # noqa: F401
