"""The card beside each model: its data and their terms, its teachers, commands and results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from foveate import files
from foveate.evaluation.report import Row, interval
from foveate_training.hardware import DEVICE_NAME
from foveate_training.networks import Network


@dataclass(frozen=True)
class Run:
    """One run of training. `classes` is empty unless it kept to some of the folder's."""

    command: str
    photos: int
    terms: str
    steps: int
    device: str = DEVICE_NAME
    teachers: Sequence[str] = ()
    result: str = ""
    classes: Sequence[int] = ()


def introduction(name: str, purpose: str, network: nn.Module, runs: Sequence[Run]) -> str:
    """What every card begins with."""
    history = "".join(
        f"{n}. `{run.command}`\n"
        f"   - Data: {run.photos:,} pictures. Terms: {run.terms or 'not stated'}\n"
        + (f"   - Teachers: {', '.join(run.teachers)}.\n" if run.teachers else "")
        + f"   - Steps: {run.steps:,}, on {run.device}. {run.result}".rstrip()
        + "\n"
        for n, run in enumerate(runs, 1)
    )
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return (
        f"# {name}\n\n{purpose}\n\nIt has {parameters:,} parameters.\n\n## Training\n\n{history}\n"
    )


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


def write_card(network: Network, runs: Sequence[Run], scores: Scores, folder: Path) -> None:
    files.write(
        folder / f"{network.role}.md",
        f"{introduction(f'{network.role}.onnx', network.purpose, network, runs)}"
        f"## Results\n\nBoth of this folder's models, in ONNX Runtime at a budget of 0.1, on "
        f"{scores.images} photographs that the last run held back. Agreement is that of the "
        f"teacher `{scores.judge}` with its own answer on the original, with a 95% interval. "
        f"A teacher flatters its pupil, so judge with another classifier.\n\n{scores.table()}\n",
    )
