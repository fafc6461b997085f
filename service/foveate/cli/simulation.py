"""Declaring the flags of the paper's simulations, which `acquire` and `track` list apart."""

from collections.abc import Iterable
from typing import Any

from typer import Option

from foveate.cli.experiments import SIMULATION


def flag(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=SIMULATION)


def choice(names: Iterable[str]) -> Any:
    return flag(f"One of {', '.join(names)}.")


def experiment(names: str) -> Any:
    return flag(f"Write a table and a plot: {names}. May repeat.", "--experiment")


def radius(text: str) -> Any:
    """The paper calls the half-power radius HPBW."""
    return flag(text, "--radius", "--hpbw")
