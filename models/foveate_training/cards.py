"""The card beside each model: its data and their terms, its teachers, commands and results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foveate import files
from foveate.evaluation.report import Row, interval


@dataclass(frozen=True)
class Run:
    """One run of training that a network has been through."""

    command: str
    photos: int
    terms: str
    teachers: Sequence[str]
    steps: int


@dataclass(frozen=True)
class Scores:
    """On the held-back photographs at a budget of 0.1, by the first teacher."""

    judge: str
    images: int
    rows: dict[str, Row]

    def table(self) -> str:
        lines = ["| front end | agreement % | PSNR | SSIM |", "| --- | --- | --- | --- |"]
        for name, row in self.rows.items():
            psnr = "exact" if row.psnr is None else f"{row.psnr:.2f}"
            lines.append(f"| {name} | {interval(row.top1, 100)} | {psnr} | {row.ssim:.3f} |")
        return "\n".join(lines)


def write_card(
    model: Path, purpose: str, parameters: int, runs: Sequence[Run], scores: Scores
) -> None:
    history = "\n".join(
        f"{n}. `{run.command}`\n"
        f"   - Data: {run.photos:,} photographs. Terms: {run.terms or 'not stated'}\n"
        f"   - Teachers: {', '.join(run.teachers)}. Steps: {run.steps:,}."
        for n, run in enumerate(runs, 1)
    )
    files.write(
        model.with_suffix(".md"),
        f"# {model.name}\n\n{purpose}\n\n"
        f"It has {parameters:,} parameters. "
        f"`{model.stem}.safetensors` holds them for fine-tuning.\n\n"
        f"## Training\n\n{history}\n\n"
        f"## Results\n\nBoth of this folder's models, in ONNX Runtime at a budget of 0.1, on "
        f"{scores.images} photographs that the last run held back. Agreement is that of the "
        f"teacher `{scores.judge}` with its own answer on the original, with a 95% interval. "
        f"A teacher flatters its pupil, so judge with another classifier.\n\n{scores.table()}\n",
    )
