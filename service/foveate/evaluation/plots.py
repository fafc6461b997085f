"""The plots of reports and of experiments. Only this module needs matplotlib."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from foveate.evaluation.statistics import Estimate

type Records = Sequence[dict[str, Any]]
type Panel = tuple[Estimate | None, Sequence[tuple[str, float, Estimate]]]
"""The accuracy on the originals; and each point's line, share of the pixels and accuracy."""


def accuracy_figure(panels: Mapping[str, Panel], measure: str) -> Figure:
    """Accuracy against pixels read, with intervals. `panels` holds each panel by its title."""
    figure = Figure((5.2 * len(panels), 3.8), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, (original, points)) in zip(row, panels.items(), strict=True):
        for name, line in groupby(points, lambda point: point[0]):
            _line(axes, name, [(share, y.value, y.low, y.high) for _, share, y in line])
        if original:
            axes.axhline(original.value, color="0.3", linestyle=":", label="original")
        axes.set(xlabel="pixels read", ylabel=measure)
        axes.set_title(title, fontsize=10, parse_math=False)
        _log_axis(axes, (0.02, 0.05, 0.1, 0.2, 0.5, 1), ".0%")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(alpha=0.25)
        axes.legend(loc="lower right")
    return figure


def table_figure(
    title: str,
    records: Records,
    x: str,
    y: Sequence[str],
    line: str,
    panel: str | None,
    logarithmic: bool,
) -> Figure:
    """A row of panels for each column in `y`. The arguments after `records` are a `Chart`'s."""
    panels = _grouped(records, panel)
    colours = {name: f"C{n}" for n, name in enumerate(_grouped(records, line))}
    figure = Figure((2.9 * max(len(panels), 2.4) + 2.8, 2.8 * len(y) + 0.8), layout="constrained")
    grid = figure.subplots(len(y), len(panels), sharey="row", squeeze=False)
    legend: dict[str, Artist] = {}
    for row, column in zip(grid, y, strict=True):
        row[0].set_ylabel(column.replace("_", " "))
        keys = x, column, f"{column}_low", f"{column}_high"
        for axes, (value, shown) in zip(row, panels.items(), strict=True):
            for name, own in _grouped(shown, line).items():
                points = [[each[key] for key in keys] for each in own if each[column] is not None]
                _line(axes, name, points, colours[name])
            if logarithmic:
                _log_axis(axes, list(_grouped(shown, x)), "g")
            if panel:
                named = value if isinstance(value, str) else f"{panel.replace('_', ' ')} {value:g}"
                axes.set_title(named, fontsize=10)
            axes.set_xlabel(x.replace("_", " "))
            axes.grid(alpha=0.25)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
    figure.suptitle(title, fontsize=11)
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    return figure


def _grouped(records: Records, column: str | None) -> dict[Any, Records]:
    groups = defaultdict(list)
    for record in records:
        groups[record[column] if column else None].append(record)
    return dict(groups)


def _line(
    axes: Axes, name: str, points: Sequence[Sequence[Any]], colour: str | None = None
) -> None:
    """Each point is x, y, and the two ends of y's interval."""
    x, y, low, high = ([point[n] for point in points] for n in range(4))
    (line,) = axes.plot(x, y, "o-", color=colour, markersize=3, label=name)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def _log_axis(axes: Axes, ticks: Sequence[float], style: str) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [format(tick, style) for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
