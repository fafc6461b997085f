"""Running experiments, and showing their tables."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from foveate.cli.output import progress
from foveate.extras import needs
from foveate.options import check_choice

if TYPE_CHECKING:
    from foveate.evaluation.tables import Row, Table


def show(title: str, rows: Sequence[Row]) -> None:
    from rich.console import Console

    from foveate.evaluation.tables import printable

    Console(width=1000).print(printable(title, rows))  # so that no figure is cut short


def run_experiments[T](
    names: Sequence[str],
    experiments: Mapping[str, Callable[[T], Table]],
    setup: Callable[[str], T],
    stem: Path,
    as_json: bool,
) -> None:
    """Write each one's table and plot, as STEM-NAME.csv and STEM-NAME.png."""
    for name in names:
        check_choice("experiment", name, experiments)
    with needs("targeting", "A plot"):  # fail before the long run, not after it
        import matplotlib  # noqa: F401
    stem.parent.mkdir(parents=True, exist_ok=True)
    records = {}
    for name in progress(names, "Running"):
        table = experiments[name](setup(name))
        paths = Path(f"{stem}-{name}.csv"), Path(f"{stem}-{name}.png")
        table.write(*paths)
        records[name] = table.records()
        if not as_json:
            show(table.title, table.rows)
            typer.echo("wrote {} and {}".format(*paths))
    if as_json:
        typer.echo(json.dumps(records, indent=2))
