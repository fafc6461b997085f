"""Running experiments, and showing their tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.cli.console import print_json, progress, say
from foveate.cli.receipts import Outputs, protect
from foveate.errors import check_choice, needs

if TYPE_CHECKING:
    from foveate.evaluation.tables import Row, Table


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
    """Each experiment's files, STEM-NAME.csv and STEM-NAME.png, checked before any work."""
    plan = {
        name: Outputs(
            source, [Path(f"{stem}-{name}.{kind}") for kind in ("csv", "png")], [], overwrite
        )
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
    """Run each planned experiment on what `setup` gives for its name, and write its files."""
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
        print_json(records)


def varied_by_all(names: Sequence[str], varied: Mapping[str, set[str]]) -> set[str]:
    """The flags that every one of these experiments sets for itself."""
    return set.intersection(*(varied.get(name, set()) for name in names))
