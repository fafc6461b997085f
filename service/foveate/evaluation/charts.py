"""Plots of tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

if TYPE_CHECKING:
    from foveate.evaluation.tables import Chart, Table

Records = Sequence[dict[str, Any]]


def draw_chart(table: Table) -> Figure:
    """A row of panels for each figure, and a band round each line for its interval."""
    chart, records = table.chart, table.records()
    panels = _grouped(records, chart.panel)
    colours = {name: f"C{n}" for n, name in enumerate(_grouped(records, chart.line))}
    size = 2.9 * max(len(panels), 2.4) + 2.8, 2.8 * len(chart.y) + 0.8
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(len(chart.y), len(panels), sharey="row", squeeze=False)
    legend: dict[str, Artist] = {}
    for row, y in zip(grid, chart.y, strict=True):
        row[0].set_ylabel(y.replace("_", " "))
        for axes, (title, shown) in zip(row, panels.items(), strict=True):
            for name, points in _grouped(shown, chart.line).items():
                _draw_line(axes, points, chart.x, y, name, colours[name])
            _label(axes, chart, title, shown)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
    figure.suptitle(table.title, fontsize=11)
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    return figure


def _grouped(records: Records, column: str | None) -> dict[Any, Records]:
    groups = defaultdict(list)
    for record in records:
        groups[record[column] if column else None].append(record)
    return dict(groups)


def _draw_line(axes: Axes, points: Records, x: str, y: str, name: str, colour: str) -> None:
    across, middle, low, high = (
        [point[column] for point in points if point[y] is not None]
        for column in (x, y, f"{y}_low", f"{y}_high")
    )
    axes.plot(across, middle, "o-", color=colour, markersize=3, label=name)
    axes.fill_between(across, low, high, color=colour, alpha=0.15, linewidth=0)


def _label(axes: Axes, chart: Chart, title: Any, shown: Records) -> None:
    if chart.logarithmic:
        ticks = list(_grouped(shown, chart.x))
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_formatter(NullFormatter())
    if chart.panel:
        named = title if isinstance(title, str) else f"{chart.panel.replace('_', ' ')} {title:g}"
        axes.set_title(named, fontsize=10)
    axes.set_xlabel(chart.x.replace("_", " "))
    axes.grid(alpha=0.25)
