"""An experiment's figures with their 95% intervals, as a table, a file and a plot."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import rich.table
from rich.text import Text

from foveate import files
from foveate.errors import needs
from foveate.escaping import for_spreadsheet, for_terminal
from foveate.evaluation.statistics import Estimate

type Cell = str | float | Estimate | None
type Row = dict[str, Cell]


@dataclass(frozen=True)
class Chart:
    """Which columns to plot: each `y` against `x`, with a line for each value of `line`."""

    x: str
    y: tuple[str, ...]
    line: str
    panel: str | None = None
    logarithmic: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]
    chart: Chart

    def records(self) -> list[dict[str, str | float | None]]:
        """The rows as plain data: an estimate becomes NAME, NAME_low and NAME_high."""
        return [flattened(row) for row in self.rows]

    def write(self, table: Path, plot: Path) -> None:
        """Write the rows as CSV, and draw the chart."""
        records, text = self.records(), io.StringIO()
        columns = list({name: None for record in records for name in record})
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        for record in records:
            writer.writerow({name: _written(cell) for name, cell in record.items()})
        files.write(table, text.getvalue())
        with needs("targeting", "A plot"):
            from foveate.evaluation.plots import table_figure
        with files.replacing(plot) as draft:
            table_figure(self.title, records, **asdict(self.chart)).savefig(draft, dpi=80)


def _written(cell: str | float | None) -> str | float | None:
    if isinstance(cell, str):
        return for_spreadsheet(cell)
    return f"{cell:.5g}" if isinstance(cell, float) else cell


def printable(title: str, rows: Sequence[Row]) -> rich.table.Table:
    def text(cell: Cell) -> str:
        if isinstance(cell, Estimate):
            return f"{cell.value:.3f} ({cell.low:.3f}–{cell.high:.3f})"
        return f"{cell:.4g}" if isinstance(cell, float | int) else cell or ""

    names = (name.replace("_", " ") for name in rows[0])
    table = rich.table.Table(*names, title=title, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(for_terminal(text(cell))) for cell in row.values()))
    return table


def flattened(row: Row) -> dict[str, str | float | None]:
    record: dict[str, str | float | None] = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            record |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        else:
            record[name] = cell
    return record
