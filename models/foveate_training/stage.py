"""One network, trained for a set time, with checkpoints and a progress bar."""

import time
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from foveate import files
from foveate_training.optimiser import Optimiser

CHECKPOINT_SECONDS = 60.0


class Lesson(Protocol):
    decay: float

    @property
    def network(self) -> nn.Module: ...

    def loss(self) -> Tensor:
        """The loss on a fresh batch."""


def run_stage(
    lesson: Lesson, minutes: float, rate: float, checkpoint: Path, random: np.random.Generator
) -> int:
    """Train, going on from the checkpoint if there is one, and give the steps taken in all."""
    optimiser = Optimiser(lesson.network, lesson.decay)
    steps, spent, total = 0, 0.0, 60 * minutes
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        lesson.network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        steps, spent, random.bit_generator.state = state["steps"], state["spent"], state["random"]

    def save() -> None:
        state = {"network": lesson.network.state_dict(), "optimiser": optimiser.state_dict()}
        with files.replacing(checkpoint) as draft:
            torch.save(
                state | {"steps": steps, "spent": spent, "random": random.bit_generator.state},
                draft,
            )

    if spent >= total:
        return steps
    began, losses = time.monotonic() - spent, []
    interval = min(CHECKPOINT_SECONDS, total / 4)
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(checkpoint.stem, total=total)
        while spent < total:
            optimiser.step(loss := lesson.loss(), rate * _schedule(spent / total))
            losses.append(loss.item())
            steps, before, spent = steps + 1, spent, time.monotonic() - began
            bar.update(task, completed=spent)
            if spent // interval > before // interval or spent >= total:
                save()
                bar.console.print(f"{checkpoint.stem}: step {steps}, loss {np.mean(losses):.4f}")
                losses.clear()
    return steps


def _schedule(done: float) -> float:
    """A short warm-up, a plateau, and a straight fall to nothing over the last two thirds."""
    return min(0.02 + 50 * done, 1, 1.5 * (1 - done))
