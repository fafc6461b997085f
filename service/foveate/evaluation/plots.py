"""Plots of reports."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

if TYPE_CHECKING:
    from foveate.evaluation.report import Report


def accuracy_figure(reports: Sequence[Report]) -> Figure:
    """Accuracy against pixels read: a panel a report, and a line a preset with its interval."""
    figure = Figure((5.2 * len(reports), 3.8), layout="constrained")
    for axes, report in zip(
        figure.subplots(1, len(reports), squeeze=False)[0], reports, strict=True
    ):
        for preset, rows in groupby(report.rows, lambda row: row.name):
            points = [
                (row.share, row.top1.value, row.top1.low, row.top1.high) for row in rows if row.top1
            ]
            share, top1, low, high = zip(*points, strict=True)
            if preset == "original":
                axes.axhline(top1[0], color="0.3", linestyle=":", label=preset)
                continue
            (line,) = axes.plot(share, top1, "o-", markersize=4, label=preset)
            axes.fill_between(share, low, high, color=line.get_color(), alpha=0.15)
        axes.set(xscale="log", xlabel="pixels read", ylabel=report.measure)
        axes.set_title(
            f"{report.classifier}, {report.images} images", fontsize=10, parse_math=False
        )
        ticks = (0.02, 0.05, 0.1, 0.2, 0.5, 1)
        axes.set_xticks(ticks, [f"{tick:.0%}" for tick in ticks])
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(alpha=0.25)
        axes.legend(loc="lower right")
    return figure
