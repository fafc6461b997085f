"""`foveate saccadic`: the networks and experiments of Liu et al. (2024)."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate.cli import flags
from foveate.cli import saccadic_training as training
from foveate.cli.console import complain, progress
from foveate.cli.experiments import plan_experiments, run_experiments
from foveate.cli.receipts import origin
from foveate.errors import OptionError
from foveate.observer.networks.models import as_models
from foveate.options import CPU

_TAKERS = {"--periphery": {"sampling", "saccades"}, "--actor": {"saccades", "policies"}}


def experiment(
    name: Annotated[str, Argument(help="sampling, saccades, grids or policies.")],
    folder: Annotated[Path, Argument(help="Images: with a labels.csv, or a sub-folder a class.")],
    classifier: Annotated[
        str, Option(help="A timm name, an ONNX file or http://HOST/v2/models/NAME.")
    ] = "resnet50.tv_in1k",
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
    uncropped: Annotated[
        bool, Option("--uncropped", help="Resize each whole image, as is usual for GTSRB.")
    ] = False,
    half: Annotated[bool, Option("--half", help="Run a timm classifier in bfloat16.")] = False,
    limit: Annotated[
        int | None, Option(min=1, help="Use so many images, spread over the folder.")
    ] = None,
    notebook: Annotated[
        Path | None,
        Option(help="Keeps measurements for later runs to share.", show_default="STEM.sqlite"),
    ] = None,
    seed: flags.Seed = 0,
    models: flags.ModelFolder = None,
    provider: flags.Provider = CPU,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Run one of the paper's experiments, and write its table and plot. Run it again to resume."""
    from foveate.evaluation import load_classifier
    from foveate.evaluation.labels import find_examples
    from foveate.images.folders import find_images, spread
    from foveate.options import check_choice
    from foveate.replication.bench import Bench
    from foveate.replication.experiments import EXPERIMENTS, Setup
    from foveate.replication.notebook import Notebook, digest

    check_choice("experiment", name, EXPERIMENTS)
    for flag, given in (("--periphery", periphery), ("--actor", actor)):
        if given and name not in _TAKERS[flag]:
            raise OptionError(f"{flag} does not apply to the experiment {name}")
    originals = (path for path in find_images(folder) if not origin(path))  # not our own plot
    read = [*originals, Path(classifier), *(actor or ())]
    tables = plan_experiments([name], output, overwrite, folder, read)
    judge = load_classifier(classifier, half=half, provider=provider)
    judge = replace(judge, crop=1, squash=True) if uncropped else judge
    source = Path(classifier).read_bytes() if Path(classifier).is_file() else classifier
    examples = spread(find_examples(folder, judge.classes), limit)
    with closing(Notebook(notebook or Path(f"{output}.sqlite"))) as notes:
        bench = Bench(
            examples,
            judge,
            digest(source, half),
            notes,
            as_models(models, provider).checked(),
            seed,
            lambda batches: progress(batches, "Measuring"),
        )
        setup = Setup(bench, periphery or (), actor or ())
        run_experiments(tables, EXPERIMENTS, lambda _: setup, as_json)
    for path, cause in bench.failures.items():
        complain(f"{path}: {cause}")
    if bench.failures:
        raise typer.Exit(1)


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
