"""One network, trained for a set time, with checkpoints and a progress bar."""

import time
from pathlib import Path
from statistics import fmean
from typing import Protocol

import torch
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from torch import Tensor, nn

from foveate import files
from foveate.errors import ModelError
from foveate.escaping import for_terminal
from foveate_training.hardware import ON_GPU, replayed
from foveate_training.optimiser import Optimiser

CHECKPOINT_SECONDS = 60.0
STRIDE = 8 if ON_GPU else 1
"""Steps between looks at the loss, each of which leaves a GPU idle."""


class Lesson(Protocol):
    optimiser: Optimiser

    @property
    def network(self) -> nn.Module: ...

    def loss(self) -> Tensor:
        """The loss on a fresh batch, within the rules of `hardware.replayed`."""


def run_stage(lesson: Lesson, minutes: float, rate: float, checkpoint: Path) -> int:
    """Train, going on from the checkpoint if there is one, and give the steps taken in all."""
    network, optimiser = lesson.network, lesson.optimiser
    steps, spent, total = 0, 0.0, 60 * minutes
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(state["network"])
        steps, spent = state["steps"], state["spent"]
        if spent < total:
            optimiser.load_state_dict(state["optimiser"])
            torch.manual_seed(torch.initial_seed() + steps)  # not the same batches again
    if spent >= total:
        return steps

    def learn() -> Tensor:
        optimiser.step(loss := lesson.loss())
        return loss.detach()

    def save() -> None:
        state = {"network": network.state_dict(), "steps": steps, "spent": spent}
        with files.replacing(checkpoint) as draft:
            torch.save(
                state | ({"optimiser": optimiser.state_dict()} if spent < total else {}), draft
            )

    step = replayed(learn)
    began, losses = time.monotonic() - spent, []
    interval = min(CHECKPOINT_SECONDS, total / 4)
    name = escape(for_terminal(checkpoint.stem))
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(name, total=total)
        while spent < total:
            optimiser.rate.fill_(rate * _schedule(spent / total))
            for _ in range(STRIDE):
                loss = step()
            if not loss.isfinite():
                raise ModelError(f"the loss is {loss.item()} at step {steps}; try a lower --rate")
            losses.append(loss.item())
            steps, before, spent = steps + STRIDE, spent, time.monotonic() - began
            bar.update(task, completed=spent)
            if spent // interval > before // interval or spent >= total:
                save()
                bar.console.print(f"{name}: step {steps}, loss {fmean(losses):.4f}")
                losses.clear()
    return steps


def _schedule(done: float) -> float:
    """A short warm-up, a plateau, and a straight fall to nothing over the last two thirds."""
    return min(0.02 + 50 * done, 1, 1.5 * (1 - done))
