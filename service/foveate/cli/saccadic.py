"""`foveate saccadic`: the networks and experiments of Liu et al. (2024)."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate.cli import flags
from foveate.cli import saccadic_training as training
from foveate.cli.console import progress, skipping
from foveate.cli.experiments import plan_experiments, run_experiments
from foveate.cli.receipts import origin
from foveate.errors import LabelError, OptionError, check_choice
from foveate.images.folders import find_images, spread
from foveate.observer.observer import check_options
from foveate.options import Options

_APPLIES_TO = {"--periphery": {"sampling", "saccades"}, "--actor": {"saccades", "policies"}}


@flags.option_flags(without=["budget", "preset", "size", "policy"])
def experiment(
    name: Annotated[str, Argument(help="sampling, saccades, grids or policies.")],
    folder: Annotated[Path, Argument(help="Images: with a labels.csv, or a sub-folder a class.")],
    options: Options,
    classifier: flags.Classifier = "resnet50.tv_in1k",
    output: Annotated[
        Path, Option("--output", "-o", help="Writes STEM-NAME.csv and STEM-NAME.png.")
    ] = Path("saccadic"),
    periphery: Annotated[
        list[float] | None,
        Option(help="A periphery rate; repeat for several.", show_default="the paper's"),
    ] = None,
    actor: Annotated[
        list[Path] | None,
        Option(exists=True, help="An actor's ONNX file, for the 4×4 grid; repeat for several."),
    ] = None,
    networks: Annotated[
        str | None,
        Option(help="unet, or convlstm for the paper's.", show_default="as the presets"),
    ] = None,
    uncropped: Annotated[
        bool, Option("--uncropped", help="Resize each whole image, as is usual for GTSRB.")
    ] = False,
    half: flags.Half = False,
    limit: flags.Limit = None,
    cache: Annotated[
        Path | None,
        Option("--cache", "--notebook", help="Keeps measurements.", show_default="STEM.sqlite"),
    ] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Run one of the paper's experiments, and write its table and plot. Run it again to resume."""
    from foveate.evaluation import load_classifier, runner
    from foveate.evaluation.cache import ResultCache
    from foveate.evaluation.settling import settle_folder
    from foveate.papers.saccadic.experiments import EXPERIMENTS, Setup

    check_choice("experiment", name, EXPERIMENTS)
    for flag, given in (("--periphery", periphery), ("--actor", actor)):
        if given and name not in _APPLIES_TO[flag]:
            raise OptionError(f"{flag} does not apply to the experiment {name}")
    originals = (path for path in find_images(folder) if not origin(path))  # not our own plot
    read = [*originals, Path(classifier), *(actor or ())]
    tables = plan_experiments([name], output, overwrite, folder, read)
    check_options(options)
    crop, squash = (1, True) if uncropped else (None, None)
    judge = load_classifier(
        classifier, half=half, provider=options.provider, crop=crop, squash=squash
    )
    source = Path(classifier).read_bytes() if Path(classifier).is_file() else classifier
    settled, examples = settle_folder(judge, folder, options)
    judge, examples = settled.classifier, spread(examples, limit)
    if examples[0].label is None:
        raise LabelError("the experiments need labels: a labels.csv, or a sub-folder a class")
    failures: set[str] = set()

    def measure(runs: list[Options], stepwise: list[Options]) -> runner.Measurements:
        done = runner.measure(
            examples,
            judge,
            runs,
            stepwise=stepwise,
            cache=results,
            mapper=lambda work, batches: map(work, progress(batches, "Measuring")),
        )
        failures.update(done.failures)
        return done

    identity = source, half, judge.normalisation
    with closing(ResultCache(cache or Path(f"{output}.sqlite"), *identity)) as results:
        setup = Setup(measure, options, periphery or (), actor or (), networks)
        run_experiments(tables, EXPERIMENTS, lambda _: setup, as_json)
    with skipping() as skip:
        for failure in sorted(failures):
            skip(failure)


app = typer.Typer(
    help="Train the saccadic presets' networks, and run their paper's experiments.",
    no_args_is_help=True,
)
for command in (
    training.train_convlstm,
    training.train_actor,
    training.train_signs,
    training.export,
    experiment,
):
    app.command()(command)
