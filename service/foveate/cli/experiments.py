"""Running experiments, and showing their tables."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from foveate.cli.console import progress, say
from foveate.cli.receipts import Outputs, protect
from foveate.errors import needs
from foveate.options import check_choice

if TYPE_CHECKING:
    from foveate.evaluation.tables import Row, Table

from collections.abc import Collection
from typing import Annotated, Any

from typer import Context, Option

from foveate.errors import OptionError

_KINDS = ("csv", "png")


def show(title: str, rows: Sequence[Row]) -> None:
    from rich.console import Console

    from foveate.evaluation.tables import printable

    Console(width=1000).print(printable(title, rows))  # so that no figure is cut short


def plan_experiments(
    names: Sequence[str],
    stem: Path,
    overwrite: bool,
    source: Path | None = None,
    inputs: Iterable[Path] = (),
) -> dict[str, Outputs]:
    """Each one's table and plot, STEM-NAME.csv and STEM-NAME.png, if they may be written."""
    plan = {
        name: Outputs(source, [Path(f"{stem}-{name}.{kind}") for kind in _KINDS], [], overwrite)
        for name in names
    }
    protect(inputs, *plan.values())
    return plan


def run_experiments[T](
    plan: Mapping[str, Outputs],
    experiments: Mapping[str, Callable[[T], Table]],
    setup: Callable[[str], T],
    as_json: bool,
) -> None:
    for name in plan:
        check_choice("experiment", name, experiments)
    with needs("targeting", "A plot"):  # fail before the long run, not after it
        import matplotlib  # noqa: F401
    records = {}
    for name, outputs in progress(plan.items(), "Running"):
        table = experiments[name](setup(name))
        with outputs.writing():
            table.write(*outputs.chosen)
        records[name] = table.records()
        if not as_json:
            show(table.title, table.rows)
            say("wrote {} and {}".format(*outputs.chosen))
    if as_json:
        typer.echo(json.dumps(records, indent=2))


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
