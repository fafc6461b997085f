"""The flags of the paper's simulations, which `acquire` and `track` keep to their own mode."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any

from typer import Context, Option

from foveate.errors import OptionError

_PANEL = "The paper's simulation"
_ALWAYS = ("as_json", "overwrite")


def flag(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=_PANEL)


Runs = Annotated[int, flag("Runs of each case.")]


def choice(names: Iterable[str]) -> Any:
    return flag(f"One of {', '.join(names)}.")


def experiment(names: str) -> Any:
    return flag(f"Write a table and a plot: {names}. May repeat.", "--experiment")


def allow_only(context: Context, names: Collection[str], mode: str) -> None:
    """Refuse a flag that this mode of the command would ignore."""
    for flag in context.command.params:
        source = context.get_parameter_source(flag.name or "")
        if source and source.name == "COMMANDLINE" and flag.name not in {*names, *_ALWAYS}:
            raise OptionError(f"{flag.opts[0]} does not apply to {mode}")


def varied_by_all(names: Sequence[str], varied: Mapping[str, set[str]]) -> set[str]:
    """The flags that every one of these experiments sets for itself."""
    return set.intersection(*(varied.get(name, set()) for name in names))
