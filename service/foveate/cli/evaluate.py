"""`foveate evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate import files
from foveate.arrays import Colour
from foveate.cli import flags
from foveate.cli.console import progress, skipping
from foveate.cli.receipts import Outputs, option_inputs, protect
from foveate.errors import OptionError, needs
from foveate.images.folders import find_images
from foveate.integrations.ray_cluster import cluster_map
from foveate.observer.observer import check_options
from foveate.options import MAX_SIZE, Options, Part

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _classifier_flag(name: str, help: str, **limits: Any) -> Any:
    """A flag that also has the longer name that `foveate serve` gives it."""
    return Option(f"--{name}", f"--classifier-{name}", help=f"The classifier's {help}.", **limits)


@flags.option_flags(Part.ALL, without=["budget", "preset"])
def evaluate(
    folder: Annotated[
        Path, Argument(help="Images: with a labels.csv, a sub-folder a class, or no labels.")
    ],
    classifier: flags.Classifier,
    options: Options,
    budgets: Annotated[
        list[str] | None,
        Option(
            "--budgets",
            "--budget",
            help="Shares of the pixels, separated by commas.",
            show_default="each preset's own",
        ),
    ] = None,
    presets: Annotated[
        list[str],
        Option(
            "--presets",
            "--preset",
            help="Presets, separated by commas. uniform is always measured.",
        ),
    ] = ["default"],  # noqa: B006
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the JSON here.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw accuracy against pixels: .png, .svg or .pdf.")
    ] = None,
    limit: flags.Limit = None,
    unlabelled: Annotated[
        bool,
        Option("--unlabelled", help="Ignore labels, and measure agreement with the originals."),
    ] = False,
    classes: Annotated[
        Path | None, Option(help="The classifier's class names, one a line.")
    ] = None,
    size: Annotated[int | None, _classifier_flag("size", "input side", min=1, max=MAX_SIZE)] = None,
    crop: Annotated[float | None, _classifier_flag("crop", "share of the short side")] = None,
    mean: Annotated[Colour | None, _classifier_flag("mean", "mean, from 0 to 1")] = None,
    std: Annotated[Colour | None, _classifier_flag("std", "standard deviation")] = None,
    squash: flags.Squash = None,
    bgr: flags.Bgr = None,
    half: flags.Half = False,
    ray: flags.Ray = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Measure what foveation costs a classifier, beside the evenly binned camera."""
    from rich.console import Console

    from foveate import evaluation

    shares = _numbers(_split(budgets)) if budgets else None
    check_options(options)
    named = [Path(classifier), *filter(None, [classes]), *option_inputs(options)]
    read = [*find_images(folder), *folder.glob("*.[cC][sS][vV]"), *filter(Path.is_file, named)]
    protect(read, Outputs(named=list(filter(None, (output, plot))), overwrite=overwrite))
    if plot:
        _check_plot(plot)
    spread = cluster_map(ray) if ray else map
    judge = evaluation.load_classifier(
        classifier,
        size,
        mean,
        std,
        half,
        options.provider,
        crop=crop,
        classes=classes,
        squash=squash,
        bgr=bgr,
    )
    report = evaluation.evaluate(
        folder,
        judge,
        shares,
        _split(presets),
        options=options,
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
    with skipping() as skip:
        for failure in report.failures:
            skip(failure)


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
