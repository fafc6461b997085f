"""`foveate train`: from a folder of photographs to a folder of models that `--models` serves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

import foveate_weights
from foveate.camera.superpixels import CELL
from foveate.errors import OptionError, check_range
from foveate.evaluation.labels import Example
from foveate.evaluation.report import Row, interval, summarise
from foveate.evaluation.runner import measure
from foveate.options import MAX_SIZE, Options
from foveate.tasks.classifiers import ClassifierSource, load_classifier
from foveate_training.devices import compiled, place, precision
from foveate_training.export import write_card
from foveate_training.jobs import Job
from foveate_training.superpixel.export import export
from foveate_training.superpixel.networks import PolicyNet, ReconstructorNet
from foveate_training.superpixel.policy_objective import PolicyObjective
from foveate_training.superpixel.reconstructor_objective import ReconstructorObjective
from foveate_training.superpixel.simulation import look, policy_inputs
from foveate_training.teachers import TeacherDataset
from foveate_training.trainer import Duration, Objective
from foveate_training.weights import Network, load_weights, save_weights

CROP = 160
"""The side of the crops that the reconstructor learns from."""
CALIBRATION_EXAMPLES = 64
WARM_UP = 0.05
"""From scratch, the share of the reconstructor's training that comes before the policy's."""


@dataclass(frozen=True)
class Scores:
    """Results on the held-back photographs, all at `budget`. `judge` is the first teacher."""

    judge: str
    images: int
    rows: dict[str, Row]
    budget: float = 0.1

    def table(self) -> str:
        lines = ["| front end | agreement % | PSNR | SSIM |", "| --- | --- | --- | --- |"]
        for name, row in self.rows.items():
            psnr = "exact" if row.psnr is None else f"{row.psnr:.2f}"
            lines.append(f"| {name} | {interval(row.top1, 100)} | {psnr} | {row.ssim:.3f} |")
        return "\n".join(lines)

    def for_card(self) -> str:
        return (
            f"## Results\n\nIn ONNX Runtime at a budget of {self.budget:.2g}, on "
            f"{self.images} photographs that the last run held back. Agreement is that of the "
            f"teacher `{self.judge}` with its own answer on the original, with a 95% interval. "
            f"A teacher's score is optimistic, so judge with another classifier.\n\n{self.table()}"
        )


def check_size(size: int) -> None:
    check_range("size", size, CELL, MAX_SIZE)


def train(
    job: Job, policy_duration: Duration, teachers: Sequence[str], start: Path | None, size: int
) -> Scores:
    """Train and export both networks. `job.duration` is the reconstructor's.

    `start` is the folder to fine-tune. With None, each network that trains starts at random.
    """
    if not (job.duration or policy_duration):
        raise OptionError("the minutes or steps of both networks are 0; expected one above 0")
    check_size(size)

    def initial[N: Network](kind: type[N], duration: Duration) -> N:
        path = (start or foveate_weights.FOLDER) / f"{kind.role}.safetensors"
        return place(load_weights(path, kind) if start or not duration else kind(), job.device)

    torch.manual_seed(job.seed)
    policy = initial(PolicyNet, policy_duration)
    reconstructor = initial(ReconstructorNet, job.duration)
    data = TeacherDataset(photos := job.read_photos(size), teachers, CROP, job.statistics)
    guide = compiled(policy)

    def objective(network: Network) -> Objective:
        if network is policy:
            return PolicyObjective(policy, data, reconstructor)
        return ReconstructorObjective(reconstructor, data, lambda x: look(x, guide)[-1], CROP)

    warm_up, rest = job.duration.split(WARM_UP if policy_duration and not start else 0)
    stages = {
        "warm-up": (reconstructor, warm_up),
        "policy": (policy, policy_duration),
        "reconstructor": (reconstructor, rest),
    }
    steps = Counter[Network]()
    for stage, (network, duration) in stages.items():
        if duration:
            steps[network] += job.fit(stage, objective(network), duration)
    for network, count in steps.items():
        network.runs.append(job.record(len(photos), count, teachers=teachers))

    canvases = look(data.crops(CALIBRATION_EXAMPLES, size), policy)
    export(policy, job.output / f"{policy.role}.onnx", policy_inputs(canvases))
    export(reconstructor, job.output / f"{reconstructor.role}.onnx", canvases[-1])
    runs = {
        "evenly binned": Options(0.1, "uniform"),
        "these models": Options(0.1, models=job.output),
    }
    if start:
        runs["the models that the run started from"] = Options(0.1, models=start)
    scores = score(job, photos.held_back, data.teachers[0].judge, runs)
    for network in (policy, reconstructor):
        save_weights(network, job.output / f"{network.role}.safetensors")
        write_card(network, job.output / f"{network.role}.onnx", scores.for_card())
    job.delete_checkpoints(*stages)
    return scores


def score(
    job: Job, held_back: Sequence[Path], teacher: ClassifierSource, runs: Mapping[str, Options]
) -> Scores:
    judge = load_classifier(teacher, half=precision(job.device) != torch.float32)
    examples = [Example(path) for path in held_back]
    rows = dict(zip(runs, summarise(measure(examples, judge, [*runs.values()]))[1:], strict=True))
    return Scores(judge.name, len(examples), rows, next(iter(rows.values())).budget)
