"""A report as one HTML page. It has no script, and loads nothing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from foveate.errors import ModelError
from foveate.escaping import for_terminal
from foveate.evaluation import curves, wording
from foveate.evaluation.bench import percent
from foveate.evaluation.rows import images_to_show

if TYPE_CHECKING:
    from foveate.evaluation.report import Report

KEEP = (0.95, 0.99)
"""The shares of the score that a page answers for."""


def render(report: Report) -> str:
    if report.rows[0].kept is None:  # format 1 allowed it
        raise ModelError(f"{report.model} scores 0 on the originals, so there is nothing to keep")
    templates = Environment(
        loader=PackageLoader("foveate.evaluation", ""),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    keeps = report.keep or KEEP
    options = dict(report.options)
    camera = options.pop("camera", {})
    setup = dict(report.setup)
    networks = setup.pop("networks", {})
    records = {
        "The model": {"name": report.model, "score": report.measure, **report.task},
        "The run": {"foveate": report.foveate, **setup, **options},
        "The camera": camera,
        "Our networks, by SHA-256": networks,
    }
    return templates.get_template("page.html").render(
        report=report,
        keeps=keeps,
        chart=curves.Chart(report.rows, floor=max(round(min(keeps) - 0.35, 1), 0)),
        box=curves,
        wording=wording,
        percent=percent,
        images_to_show=images_to_show,
        records={title: _flat(record) for title, record in records.items() if record},
    )


def _visible(value: object) -> object:
    """A name may hold control codes, or bytes that are no text. Markup is the template's own."""
    return for_terminal(value) if type(value) is str else value


def _flat(record: Mapping[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        match value:
            case None | bool():
                return str(value).lower()
            case float():
                return f"{value:.6g}"
            case list() | tuple():
                return ", ".join(map(text, value))
            case Mapping():
                return "; ".join(f"{name}: {text(each)}" for name, each in value.items())
        return str(value)

    return {name.replace("_", " "): text(value) for name, value in record.items() if value != {}}
