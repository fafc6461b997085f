"""`foveate train`."""

import json
import math
import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import foveate_weights
from foveate.arrays import Colour
from foveate.cli import flags
from foveate.cli.console import progress, say, skipping
from foveate.cli.receipts import Outputs, protect
from foveate.errors import OptionError, check_choice, needs
from foveate.observer.networks.models import (
    BAYER,
    BINNED,
    MANIFEST,
    POLICY,
    RECONSTRUCTOR,
    SPARSE_POLICY,
    SPARSE_RECONSTRUCTOR,
    VIDEO,
    WINDOWS,
)
from foveate.observer.presets import WINDOWS_BUDGET
from foveate.options import MIN_BUDGET
from foveate.tasks.detectors import THRESHOLD, load_detector

TEACHERS = ("resnet18.tv_in1k", "resnet18.a1_in1k", "mobilenetv3_large_100.ra_in1k")

Steps = Annotated[int | None, Option(min=0, help="A number of steps, in place of the minutes.")]
Terms = Annotated[str, Option(help="The photographs' source and terms, for the card.")]

SACCADIC = "saccadic"
_PAIRS = {"default": [POLICY, RECONSTRUCTOR], SACCADIC: [SPARSE_POLICY, SPARSE_RECONSTRUCTOR]}
_NOT_IN_COMMAND = {"photos", "output", "terms", "export", "overwrite", "as_json"}
_TEACHER_FLAGS = {"teacher", "size", "mean", "std", "policy_minutes", "policy_steps"}
_WINDOW_FLAGS = {"budget", "target", "detector", "threshold"}


def _for_windows(text: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="For --preset windows", **settings)


def train(
    context: typer.Context,
    photos: Annotated[
        Path, Argument(help="A folder of photographs. Only --preset windows needs labels.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")] = Path("trained"),
    preset: Annotated[str, Option(help="default, binned, saccadic, video or windows.")] = "default",
    bayer: Annotated[
        bool, Option("--bayer", help="Train default's reconstructor for a Bayer sensor.")
    ] = False,
    minutes: Annotated[
        float, Option(help="Time for the reconstructor, or for the window policy.")
    ] = 8.0,
    steps: Steps = None,
    policy_minutes: Annotated[
        float | None,
        Option(help="Time for the saccade policy.", show_default="a quarter of the above"),
    ] = None,
    policy_steps: Steps = None,
    teacher: Annotated[
        list[str] | None,
        Option(
            help="A timm or Hugging Face name, or a torch classifier's module:name. May repeat.",
            show_default=", ".join(TEACHERS),
        ),
    ] = None,
    start: Annotated[
        Path | None,
        Option(help="A folder of models to fine-tune.", show_default="the shipped ones"),
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start each network that trains from random weights.")
    ] = False,
    rate: Annotated[
        float | None,
        Option(
            help="The peak learning rate.",
            show_default="0.0002; from scratch 0.0015, or 0.004 for video; 0.012 for windows",
        ),
    ] = None,
    size: Annotated[int, Option(help="The side at which your classifier sees images.")] = 224,
    mean: Annotated[Colour | None, Option(help="Your teacher's mean, from 0 to 1.")] = None,
    std: Annotated[Colour | None, Option(help="Your teacher's standard deviation.")] = None,
    budget: Annotated[
        float, _for_windows("The budget that you will use most.", min=MIN_BUDGET, max=0.5)
    ] = WINDOWS_BUDGET,
    target: Annotated[
        list[str] | None, _for_windows("A class to look for; may repeat.", show_default="all")
    ] = None,
    detector: Annotated[
        str | None, _for_windows("Label the folder, or a video, with this detector.")
    ] = None,
    threshold: Annotated[
        float, _for_windows("The lowest score of the detector's boxes.", min=0, max=1)
    ] = THRESHOLD,
    clips: Annotated[
        Path | None, Option(help="For --preset video: a folder of videos, or of folders of frames.")
    ] = None,
    limit: Annotated[
        int | None,
        Option(
            min=2,
            help="The most photographs to hold in memory.",
            show_default="20000, or 2000 for windows",
        ),
    ] = None,
    terms: Terms = "",
    seed: flags.Seed = 0,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Train a preset's networks on your own photographs. Run it again to resume."""
    if from_scratch and start:
        raise OptionError("--from-scratch takes no --start")
    check_choice("preset", preset, ["default"] if bayer else [*_PAIRS, BINNED, VIDEO, WINDOWS])
    alone = BAYER if bayer else None if preset in _PAIRS else preset  # it has no saccade policy
    own = {WINDOWS: _WINDOW_FLAGS, VIDEO: {"clips"}}.get(preset, _TEACHER_FLAGS)
    unused = (_TEACHER_FLAGS | _WINDOW_FLAGS | {"clips"}) - own
    flags.allow_only(context, context.params.keys() - unused, f"the preset {preset}")
    if alone and (policy_minutes or policy_steps):
        raise OptionError(f"the {alone} model is a reconstructor alone; give no time for a policy")
    if not alone and policy_minutes is None and policy_steps is None:
        policy_minutes, policy_steps = minutes / 4, steps and math.ceil(steps / 4)
    if from_scratch and not teacher and "teacher" in own:
        say(f"note: the default teachers learnt from ImageNet: {', '.join(TEACHERS)}", err=True)
    if rate is None:  # fine-tuning is gentle, so that a short run keeps what its start had learnt
        bold = 4e-3 if alone == VIDEO else 1.5e-3
        rate = 0.012 if alone == WINDOWS else bold if from_scratch else 2e-4
    limit = limit or (2_000 if alone == WINDOWS else 20_000)
    with needs("train", "Training"):
        import torch

        from foveate_training.jobs import FolderJob, Job
        from foveate_training.saccadic import train_presets as saccadic
        from foveate_training.superpixel import train as superpixel
        from foveate_training.superpixel import train_binned_and_bayer
        from foveate_training.trainer import Duration
        from foveate_training.video import train as video
        from foveate_training.windows import sources
        from foveate_training.windows import train as windows

    def run(job: Job) -> superpixel.Scores | video.Scores | windows.Scores:
        on_cpu = replace(job, device=torch.device("cpu"))
        if alone == WINDOWS:
            if detector:
                scenes = sources.detected(job, target or (), load_detector(detector), threshold)
            else:
                scenes = sources.labelled(job, target or ())
            return windows.train(on_cpu, progress(scenes, "Reading scenes"), budget, start)
        first = None if from_scratch else start or foveate_weights.FOLDER
        if alone == VIDEO:
            return video.train(on_cpu, clips, first)
        if alone:
            return train_binned_and_bayer.train(on_cpu, alone, teacher or TEACHERS, first, size)
        policy = Duration(policy_minutes or 0, policy_steps)
        both = saccadic.train if preset == SACCADIC else superpixel.train
        return both(job, policy, teacher or TEACHERS, first, size)

    command = command_of(context, policy_minutes=policy_minutes, policy_steps=policy_steps)
    suffixes = (".onnx", ".safetensors", ".md")
    models = [alone] if alone else _PAIRS[preset]
    names = [MANIFEST, *(name + each for name in models for each in suffixes)]
    outputs = Outputs(photos, [output / name for name in names], [], overwrite)
    with skipping() as skip, outputs.writing():
        duration = Duration(minutes, steps)
        job = FolderJob(
            photos,
            output,
            command,
            duration,
            rate,
            limit,
            seed,
            terms,
            skip,
            statistics=(mean, std),
        )
        protect([], outputs)
        scores = run(job)
        if as_json:
            typer.echo(json.dumps({"output": str(output), **asdict(scores)}, indent=2))
        else:
            typer.echo(f"{scores.table()}\n")
            say(f"Serve them with: foveate serve --models {output}")


def command_of(context: typer.Context, **resolved: object) -> str:
    """The command that repeats the run, with the values in `resolved`, and with no file's path."""
    given: dict[str, Any] = context.params | resolved
    group = [] if context.info_name == "train" else ["saccadic"]
    words = ["foveate", *group, str(context.info_name), _word(given["photos"])]
    for flag in context.command.params:
        value = given[name := str(flag.name)]
        if name.endswith("minutes"):  # stated even if it is the default, unless steps replace it
            omitted = value is None or given[name.replace("minutes", "steps")] is not None
        else:
            omitted = name in _NOT_IN_COMMAND or str(value) == str(flag.default)
        if flag.multiple:
            teachers = () if tuple(value or ()) == TEACHERS else value or ()
            words += (word for each in teachers for word in (flag.opts[0], each))
        elif not omitted:
            values = () if value is True else value if isinstance(value, tuple) else [value]
            words += [flag.opts[0], *map(_word, values)]
    return shlex.join(words)


def _word(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    path = Path(str(value))
    return (path.resolve() if isinstance(value, str | Path) and path.is_dir() else path).name
