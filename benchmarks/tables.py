"""Filling the docs' tables from the result files."""

from benchmarks.accuracy import camera_tables, video_tables
from benchmarks.accuracy import tables as accuracy
from benchmarks.detection import tables as detection
from benchmarks.load import tables as load
from benchmarks.pages import DOCS, fill, result, table
from benchmarks.papers import saccadic_tables, targeting_tables
from benchmarks.speed import tables as speed
from benchmarks.windows import tables as windows
from foveate.server.settings import Settings, default_text


def fine_tune() -> str:
    run = result("fine-tune")
    rows = (
        [name, f"{row['top1']['value']:.1%}", f"{row['psnr']:.2f}"]
        for name, row in run["rows"].items()
    )
    return (
        f"A default run on the shipped models' own photographs, scored on the {run['images']} that "
        f"it held back:\n\n{table(['front end', 'agreement', 'PSNR'], rows)}"
    )


def settings() -> str:
    def default(name: str) -> str:
        text = default_text(name)
        return f"`{text}`" if text and " " not in text else text

    rows = (
        [f"`{name}`", default(name), field.description]
        for name, field in Settings.model_fields.items()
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
    ):
        module.write_pages()
    fill(DOCS / "models.md", **{"fine-tune": fine_tune()})
    fill(DOCS / "deployment.md", settings)
