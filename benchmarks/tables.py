"""Filling the docs' tables from the result files."""

from benchmarks import headline
from benchmarks.accuracy import camera_tables, video_tables
from benchmarks.accuracy import tables as accuracy
from benchmarks.detection import tables as detection
from benchmarks.load import tables as load
from benchmarks.pages import DOCS, fill, table
from benchmarks.papers import saccadic_tables, targeting_tables
from benchmarks.speed import tables as speed
from benchmarks.windows import tables as windows
from foveate.server.settings import Settings, default_text


def settings() -> str:
    def default(name: str) -> str:
        text = default_text(name)
        return f"`{text}`" if text and " " not in text else text

    rows = (
        [f"`{name}`", default(name), field.description]
        for name, field in Settings.model_fields.items()
        if not (name.startswith(("classifier_", "detector_")) and not default_text(name))
    )
    return table(["setting", "default", "meaning"], rows)


def main() -> None:
    """Rewrite every table in the docs, and the plots."""
    for module in (
        accuracy,
        camera_tables,
        video_tables,
        speed,
        load,
        saccadic_tables,
        targeting_tables,
        detection,
        windows,
        headline,
    ):
        module.write_pages()
    fill(DOCS / "deployment.md", settings)
