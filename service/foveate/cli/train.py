"""`foveate train`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from foveate.cli import flags
from foveate.cli.console import say, skipping
from foveate.errors import needs
from foveate_training.recipe import Recipe


def train(
    photos: Annotated[Path, Argument(help="A folder of photographs. Labels are not needed.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the models.")] = Path(
        "trained"
    ),
    minutes: Annotated[float, Option(help="Time for the reconstructor.")] = Recipe.minutes,
    policy_minutes: Annotated[
        float | None,
        Option(help="Time for the saccade policy.", show_default="a quarter of --minutes"),
    ] = None,
    teacher: Annotated[
        list[str] | None,
        Option(
            help="A timm classifier to learn from; repeat for several.",
            show_default=", ".join(Recipe.teacher),
        ),
    ] = None,
    start: Annotated[
        Path | None,
        Option(help="A folder of models to fine-tune.", show_default="the shipped ones"),
    ] = None,
    from_scratch: Annotated[
        bool,
        Option("--from-scratch", help="Start each network that gets time from random weights."),
    ] = False,
    rate: Annotated[
        float | None,
        Option(help="The peak learning rate.", show_default="0.0002, or 0.0015 from scratch"),
    ] = None,
    size: Annotated[
        int, Option(help="The side at which your classifier sees images.")
    ] = Recipe.size,
    limit: Annotated[
        int, Option(min=2, help="The most photographs to hold in memory.")
    ] = Recipe.limit,
    terms: Annotated[str, Option(help="The photographs' source and terms, for the cards.")] = "",
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Train the saccade policy and the reconstructor. Run it again to resume."""
    recipe = Recipe(
        photos,
        minutes,
        minutes / 4 if policy_minutes is None else policy_minutes,
        tuple(teacher or Recipe.teacher),
        start,
        from_scratch,
        rate,
        size,
        limit,
        seed,
        terms,
    )
    with needs("train", "Training"):
        from foveate_training import train as training

    with skipping() as skip:
        scores = training.train(recipe, output, skip)
        if as_json:
            typer.echo(json.dumps({"output": str(output), **asdict(scores)}, indent=2))
        else:
            typer.echo(f"{scores.table()}\n")
            say(f"Serve them with: foveate serve --models {output}")
