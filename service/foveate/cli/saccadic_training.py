"""The commands of `foveate saccadic` that train the paper's networks, and export them."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer
from typer import Argument, Option

import foveate_weights
from foveate.cli import flags
from foveate.cli.console import say, skipping
from foveate.cli.receipts import Outputs, protect
from foveate.cli.train import Steps, Terms, command_of
from foveate.errors import needs
from foveate.observer.networks.models import CONVLSTM

Unlabelled = Annotated[Path, Argument(help="A folder of photographs. Labels are not needed.")]
Output = Annotated[
    Path, Option("--output", "-o", help="A new .safetensors file. The ONNX file goes beside it.")
]
Minutes = Annotated[float, Option(help="The time to train for.")]
Rate = Annotated[float, Option(help="The peak learning rate.")]
Batch = Annotated[int, Option(min=2, max=4096, help="Pictures in each step.")]
Start = Annotated[Path | None, Option(help="A .safetensors file to fine-tune.")]
Limit = Annotated[int, Option(min=2, help="The most photographs to hold in memory.")]
Export = Annotated[bool, Option(help="Write the ONNX file and its card at the end.")]


def train_convlstm(
    context: typer.Context,
    photos: Unlabelled,
    output: Output = Path(f"trained/{CONVLSTM}.safetensors"),
    minutes: Minutes = 10.0,
    steps: Steps = None,
    widths: Annotated[tuple[int, int], Option(help="The channels of the first two layers.")] = (
        8,
        16,
    ),
    crop: Annotated[int, Option(min=16, help="The side of the crops that it learns on.")] = 64,
    batch: Batch = 16,
    rate: Rate = 1e-2,
    start: Start = None,
    limit: Limit = 20_000,
    terms: Terms = "",
    seed: flags.Seed = 0,
    export: Export = True,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Train the reconstructor on random foveae. Run it again to resume."""
    _saccadic(context, lambda module, job: module.train_convlstm(job, batch, widths, crop, start))


def train_actor(
    context: typer.Context,
    photos: Annotated[Path, Argument(help="A folder of photographs, labelled for a classifier.")],
    output: Output = Path("trained/saccadic-4x4.safetensors"),
    minutes: Minutes = 10.0,
    steps: Steps = None,
    grid: Annotated[int, Option(min=2, max=28, help="Cells on each side of the scene.")] = 4,
    glimpses: Annotated[int, Option(help="Glimpses in an episode.")] = 5,
    periphery: Annotated[
        float, Option(min=0, max=1, help="The share of the periphery that a glimpse reads.")
    ] = 0.02,
    reward: Annotated[
        str, Option(help="ssim, mse, or a classifier: a timm name, a file or an address.")
    ] = "resnet18.tv_in1k",
    classes: Annotated[
        int | None, Option(min=1, help="The number of classes to train on, drawn at random.")
    ] = None,
    signs: Annotated[
        bool, Option("--signs", help="The pictures are traffic signs: 112×112, never mirrored.")
    ] = False,
    convlstm: Annotated[
        Path, Option(help="The frozen reconstructor.", show_default="the shipped one")
    ] = foveate_weights.FOLDER / f"{CONVLSTM}.safetensors",
    width: Annotated[int, Option(min=1, max=256, help="The ResNet-18s' channels.")] = 8,
    batch: Batch = 64,
    rate: Rate = 2e-3,
    start: Start = None,
    limit: Limit = 20_000,
    terms: Terms = "",
    seed: flags.Seed = 0,
    export: Export = True,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Train the saccades by advantage actor-critic. Run it again to resume."""
    options = batch, convlstm, reward, grid, glimpses, periphery, width, classes, signs, start
    _saccadic(context, lambda module, job: module.train_actor(job, *options))


def train_signs(
    context: typer.Context,
    photos: Annotated[Path, Argument(help="A labelled folder of traffic signs, such as GTSRB's.")],
    output: Output = Path("trained/signs.safetensors"),
    minutes: Minutes = 3.0,
    steps: Steps = None,
    width: Annotated[int, Option(min=1, max=256, help="Channels of the first layer.")] = 24,
    depth: Annotated[int, Option(min=1, max=32, help="Layers in each middle stage.")] = 2,
    batch: Batch = 32,
    rate: Rate = 6e-3,
    limit: Limit = 50_000,
    terms: Terms = "",
    seed: flags.Seed = 0,
    export: Export = True,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Train a classifier of traffic signs at 112×112. Run it again to resume."""
    _saccadic(context, lambda module, job: module.train_signs(job, batch, width, depth))


def export(
    weights: Annotated[list[Path], Argument(help="Files that these training commands wrote.")],
    overwrite: flags.Overwrite = False,
) -> None:
    """Write each network's ONNX file and card beside its weights."""
    exports = {path: _exported(path, overwrite) for path in weights}
    protect(weights, *exports.values())
    with needs("train", "Export"):
        from foveate_training.saccadic.export import export_file
    for path, outputs in exports.items():
        with outputs.writing():
            say(f"wrote {export_file(path)}", err=True)


def _exported(weights: Path, overwrite: bool) -> Outputs:
    return Outputs(weights, [weights.with_suffix(kind) for kind in (".onnx", ".md")], [], overwrite)


def _saccadic(context: typer.Context, train: Callable[[ModuleType, Any], Any]) -> None:
    """Run one saccadic training command. `train` gets the training module and the job."""
    with needs("train", "Training"):
        from foveate_training.jobs import FileJob
        from foveate_training.saccadic import train as training
        from foveate_training.trainer import Duration

    given = context.params
    shared = {name: given[name] for name in ("rate", "limit", "seed", "terms")}
    photos, output = Path(given["photos"]), Path(given["output"])
    duration = Duration(given["minutes"], given["steps"])
    with skipping() as skip:
        job = FileJob(photos, output, command_of(context), duration, skip=skip, **shared)
        if given["export"]:
            read = [Path(given[name]) for name in ("reward", "start") if given.get(name)]
            protect(read, _exported(output, given["overwrite"]))
        run = train(training, job)
        if given["export"]:
            export([output], given["overwrite"])
        if given["as_json"]:
            typer.echo(json.dumps({"output": str(output), **asdict(run)}, indent=2))
        else:
            say(f"wrote {output} after {run.steps:,} steps. {run.result}")
