"""`foveate saccadic`: training the saccadic presets' networks, and exporting them."""

import json
import shlex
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
from foveate.errors import needs
from foveate.observer.networks.models import CONVLSTM

Output = Annotated[
    Path, Option("--output", "-o", help="A new .safetensors file. The ONNX file goes beside it.")
]
Minutes = Annotated[float, Option(help="The time to train for.")]
Rate = Annotated[float, Option(help="The peak learning rate.")]
Batch = Annotated[int, Option(min=2, help="Pictures in each step.")]
Start = Annotated[Path | None, Option(help="A .safetensors file to go on from.")]
Limit = Annotated[int, Option(min=2, help="The most photographs to hold in memory.")]
Terms = Annotated[str, Option(help="The photographs' source and terms, for the card.")]
Export = Annotated[bool, Option(help="Write the ONNX file and its card at the end.")]

_UNSAID = {"photos", "output", "terms", "export", "overwrite", "as_json"}


def train_convlstm(
    context: typer.Context,
    photos: Annotated[Path, Argument(help="A folder of photographs. Labels are not needed.")],
    output: Output = Path(f"trained/{CONVLSTM}.safetensors"),
    minutes: Minutes = 10.0,
    widths: Annotated[
        tuple[int, int], Option(min=4, help="The channels of the first two layers.")
    ] = (8, 16),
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
    _run(context, lambda training, job: training.train_convlstm(job, widths, crop, start))


def train_actor(
    context: typer.Context,
    photos: Annotated[Path, Argument(help="A folder of photographs, labelled for a classifier.")],
    output: Output = Path("trained/saccadic-4x4.safetensors"),
    minutes: Minutes = 10.0,
    grid: Annotated[int, Option(min=2, max=28, help="Cells on each side of the scene.")] = 4,
    glimpses: Annotated[int, Option(help="Glimpses in an episode.")] = 5,
    periphery: Annotated[
        float, Option(min=0, max=1, help="The share of the periphery that a glimpse reads.")
    ] = 0.02,
    reward: Annotated[
        str, Option(help="ssim, mse, or a classifier: a timm name, a file or an address.")
    ] = "resnet18.tv_in1k",
    classes: Annotated[
        int | None, Option(min=1, help="Keep to so many classes, drawn at random.")
    ] = None,
    signs: Annotated[
        bool, Option("--signs", help="The pictures are traffic signs: 112×112, never mirrored.")
    ] = False,
    convlstm: Annotated[
        Path, Option(help="The frozen reconstructor.", show_default="the shipped one")
    ] = foveate_weights.FOLDER / f"{CONVLSTM}.safetensors",
    width: Annotated[int, Option(min=1, help="Channels of the ResNet-18s; 64 is the usual.")] = 8,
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
    options = convlstm, reward, grid, glimpses, periphery, width, classes, signs, start
    _run(context, lambda training, job: training.train_actor(job, *options))


def train_signs(
    context: typer.Context,
    photos: Annotated[Path, Argument(help="A labelled folder of traffic signs, such as GTSRB's.")],
    output: Output = Path("trained/signs.safetensors"),
    minutes: Minutes = 3.0,
    width: Annotated[int, Option(min=1, help="Channels of the first layer.")] = 24,
    depth: Annotated[int, Option(min=1, help="Layers in each of the two middle stages.")] = 2,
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
    _run(context, lambda training, job: training.train_signs(job, width, depth))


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


def _run(context: typer.Context, train: Callable[[ModuleType, Any], Any]) -> None:
    with needs("train", "Training"):
        from foveate_training.saccadic import train as training

    given = context.params
    shared = {name: given[name] for name in ("minutes", "rate", "batch", "limit", "seed", "terms")}
    photos, output = Path(given["photos"]), Path(given["output"])
    with skipping() as skip:
        job = training.Job(photos, output, command=_command(context), skip=skip, **shared)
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


def _command(context: typer.Context) -> str:
    """The command that repeats the run. It gives files' names, but not their paths."""
    words = ["foveate", "saccadic", str(context.info_name)]
    words.append(Path(context.params["photos"]).resolve().name)
    for flag in context.command.params:
        value = context.params[flag.name or ""]
        if flag.name in _UNSAID or (str(value) == str(flag.default) and flag.name != "minutes"):
            continue
        values = () if value is True else value if isinstance(value, tuple) else [value]
        words += [
            flag.opts[0],
            *(f"{v:g}" if isinstance(v, float) else Path(str(v)).name for v in values),
        ]
    return shlex.join(words)
