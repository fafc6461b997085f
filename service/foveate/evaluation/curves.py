"""The geometry of a page's chart: the score that is kept, against the pixels that are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, groupby

from foveate.evaluation.bench import percent
from foveate.evaluation.rows import Row
from foveate.evaluation.wording import interval

LEFT, RIGHT, TOP, BOTTOM = 52, 860, 12, 372
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a3fb8")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart."""
_RIVALS = {"binned": "#222222", "uniform": "#8a8a8a"}
_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)


@dataclass(frozen=True)
class Point:
    """`low` and `high` are the y of the interval's ends."""

    x: float
    y: float
    low: float
    high: float
    title: str


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str
    is_rival: bool
    points: list[Point]


class Chart:
    """A logarithmic x from the least share to whole frames, and a y that spans the rows.

    Scores far below `floor` would flatten the part that decides, so their lines leave the chart.
    """

    def __init__(self, rows: Sequence[Row], floor: float) -> None:
        kept = [row.kept for row in rows if row.kept]
        least = min(row.share for row in rows)
        self._least = max((share for share in _SHARES[:-1] if share < least), default=least)
        self._low = max(math.floor(10 * min(0.9, *(each.low for each in kept))) / 10, floor)
        self._high = min(max(1.02, *(each.high for each in kept)), 1.3)
        self.x_ticks = [
            (self.x(share), percent(share)) for share in _SHARES if share >= self._least
        ]
        tenths = range(round(10 * self._low), math.floor(10 * self._high) + 1)
        self.y_ticks = [(self.y(tenth / 10), f"{10 * tenth}%") for tenth in tenths]
        colours = cycle(_COLOURS)
        self.curves = [
            Curve(
                name, _RIVALS.get(name) or next(colours), name in _RIVALS, self._points(list(own))
            )
            for name, own in groupby(rows[1:], lambda row: row.name)
        ]

    def x(self, share: float) -> float:
        return round(RIGHT - (RIGHT - LEFT) * math.log(share) / math.log(self._least), 1)

    def y(self, kept: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (kept - self._low) / (self._high - self._low), 1)

    def _points(self, rows: Sequence[Row]) -> list[Point]:
        return [
            Point(
                self.x(row.share),
                self.y(row.kept.value),
                self.y(row.kept.low),
                self.y(row.kept.high),
                title=f"{row.name} at {percent(row.share)} keeps {interval(row.kept, 100)}%",
            )
            for row in sorted(rows, key=lambda row: row.share)
            if row.kept
        ]
