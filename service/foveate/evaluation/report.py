"""An evaluation's figures, as values, tables, JSON, a plot and a page."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from rich.table import Table
from rich.text import Text

from foveate import __version__, files
from foveate.errors import FoveateError, TextError, needs
from foveate.escaping import for_terminal
from foveate.evaluation.baseline import Saving
from foveate.evaluation.bench import percent
from foveate.evaluation.losses import Loss, View
from foveate.evaluation.rows import Fewest, Row, fewest, summarise
from foveate.evaluation.statistics import Estimate
from foveate.evaluation.wording import Lines, answer_lines, interval, row_lines

__all__ = ["Report", "Row", "interval", "summarise"]

VERSION = 2
TOP_1, AGREEMENT = "top-1", "agreement"
_SAVINGS = {"pixel_saving": "uniform", "binned_saving": "binned"}


@dataclass(frozen=True)
class Report:
    """Unless `labelled`, the truth is the model's answer on each original.

    The first row is the originals'. `options` holds the options that all rows share, `task` the
    model's preprocessing, and `setup` all else that made them. `keep` holds the shares of the score
    that were searched for, and `notes` the presets that could not be measured.
    """

    model: str
    measure: str
    images: int
    labelled: bool
    rows: list[Row]
    failures: list[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    task: Mapping[str, Any] = field(default_factory=dict)
    setup: Mapping[str, Any] = field(default_factory=dict)
    keep: list[float] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    foveate: str = __version__

    @property
    def classifier(self) -> str:
        return self.model

    @property
    def title(self) -> str:
        return (
            f"{self.model} on {self.images:,} {'frames' if self.setup.get('video') else 'images'}"
        )

    @property
    def whole_frames(self) -> Row:
        """The camera reading every pixel. Unless that was measured, it gives the originals."""
        whole = (row for row in self.rows if row.name == "uniform" and row.share == 1)
        return next(whole, self.rows[0])

    def row(self, preset: str, budget: float = 1.0, early_stop: bool | None = None) -> Row:
        """If a report has a row both with and without early stop, the default is without."""
        rows = (row for row in self.rows if early_stop in (None, row.early_stop))
        return {(row.preset, row.budget): row for row in rows}[preset, budget]

    def fewest(self, keep: float) -> list[Fewest]:
        """Each preset's row that keeps this share of the score on the fewest pixels, best first."""
        return fewest(self.rows, keep, self.images)

    def to_json(self) -> str:
        """It holds no picture."""
        losses = [loss.without_pictures() for loss in self.losses]
        record = {"version": VERSION, **asdict(replace(self, losses=losses))}
        record["answers"] = [asdict(each) for keep in self.keep for each in self.fewest(keep)]
        if self.measure in (TOP_1, AGREEMENT):  # these also go by a classifier's own words
            record["classifier"] = self.model
            record["rows"] = [row | {"top1": row["score"]} for row in record["rows"]]
        return json.dumps(record, indent=2, default=str)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A report that this or an earlier version wrote as JSON."""
        text = files.read_text(Path(path))
        try:
            record = json.loads(text)
            if record["version"] not in (1, VERSION):
                raise TextError(f"{path} is of format {record['version']}; upgrade foveate")
            record = _from_format_1(record) if record["version"] == 1 else record
            record["rows"] = [_row(row) for row in record["rows"]]
            record["losses"] = [
                Loss(loss["scene"], [View(**view) for view in loss["views"]])
                for loss in record.get("losses", ())
            ]
            report = cls(**_fields_of(cls, record))
            report.tables()  # a figure of the wrong type fails here
        except FoveateError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise TextError(f"{path} is no report of foveate evaluate: {error!r:.200}") from error
        return report

    def table(self) -> Table:
        lines = row_lines(self.rows, self.measure, bool(self.keep))
        truth = "" if self.labelled else ", against its own answers"
        return _table(f"{self.title}{truth}, with 95% intervals", lines)

    def tables(self) -> list[Table]:
        """Every row, and then the answer for each share that was searched for."""
        answers = (
            _table(
                f"To keep {percent(keep)} of its {self.measure}",
                answer_lines(self.fewest(keep), self.whole_frames),
            )
            for keep in self.keep
        )
        return [self.table(), *answers]

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the score against pixels read, in the format of the path's suffix."""
        with needs("train", "A plot"):
            from foveate.evaluation.plots import accuracy_figure
        original, *rows = self.rows
        points = [(row.name, row.share, row.score) for row in rows if row.score]
        figure = accuracy_figure({for_terminal(self.title): (original.score, points)}, self.measure)
        with files.replacing(Path(path)) as draft:
            figure.savefig(draft, dpi=150)

    def page(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page, which needs no other file and no network."""
        from foveate.evaluation.page import render

        files.write(Path(path), render(self))


def _table(title: str, lines: Lines) -> Table:
    header, *body = ([Text(for_terminal(cell)) for cell in line] for line in lines)
    table = Table(title=Text(for_terminal(title)), box=None, pad_edge=False)
    for name in header:
        table.add_column(name)
    for line in body:
        table.add_row(*line)
    return table


def _fields_of(kind: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: record[name] for name in kind.__dataclass_fields__ if name in record}


def _row(record: Mapping[str, Any]) -> Row:
    kinds = dict.fromkeys(("score", "kept"), Estimate) | dict.fromkeys(_SAVINGS, Saving)
    figures: dict[str, Any] = {
        name: kind(**record[name]) for name, kind in kinds.items() if record.get(name)
    }
    return Row(**_fields_of(Row, record) | figures)


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    rows = [row | {"score": row["top1"]} for row in record["rows"]]
    for row in rows:
        row["modelled"] = row["preset"] == "smooth" and row["share"] < 1
        for name, rival in _SAVINGS.items():
            if row.get(name) and (bound := _bound(row, rival, rows)):
                row[name] |= {"value": bound, "low": min(row[name]["low"], bound), "at_least": True}
    measure = TOP_1 if record["labelled"] else AGREEMENT
    return {
        "foveate": "0.1.0",
        "model": record["classifier"],
        "measure": measure,
        **record,
        "rows": rows,
    }


def _bound(row: Mapping[str, Any], rival: str, rows: Sequence[Mapping[str, Any]]) -> float | None:
    """Format 1 gave a plain figure for a saving that none of the rival's rows reached."""
    theirs = [r for r in rows if r["preset"] == rival and r["share"] < 1 and not r["early_stop"]]
    if not theirs or any(each["score"]["value"] >= row["score"]["value"] for each in theirs):
        return None
    return float(max(each["share"] for each in theirs) / row["share"])
