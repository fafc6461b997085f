"""Running experiments, and showing their tables."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from foveate.cli.output import progress, say
from foveate.cli.receipts import Outputs, protect
from foveate.errors import needs
from foveate.options import check_choice

if TYPE_CHECKING:
    from foveate.evaluation.tables import Row, Table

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
