"""The training loop: one objective, for a set duration, with checkpoints and a progress bar."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Protocol

import torch
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from torch import Tensor, nn

from foveate import files
from foveate.errors import ModelError, OptionError
from foveate.escaping import for_terminal
from foveate_training.devices import as_cuda_graph
from foveate_training.optimiser import Optimiser

CHECKPOINT_SECONDS = 60
GPU_STRIDE = 8
"""Steps between reads of the loss on a GPU, which is idle during each read."""


class Objective(Protocol):
    """A network, its loss, and the optimiser that suits them."""

    optimiser: Optimiser

    @property
    def network(self) -> nn.Module: ...

    def loss(self) -> Tensor:
        """The loss on a new batch. It must keep the rules of `devices.as_cuda_graph`."""


@dataclass(frozen=True)
class Duration:
    """How long to train: `steps` if they are given, or else `minutes`. It is false if it is 0."""

    minutes: float = 0.0
    steps: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.minutes < math.inf:
            raise OptionError(f"minutes must be 0 or more, got {self.minutes}")

    def __bool__(self) -> bool:
        return bool(self.minutes if self.steps is None else self.steps)

    def share_done(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (60 * self.minutes)

    def split(self, share: float) -> tuple[Duration, Duration]:
        """The first `share` of the duration, and the rest."""
        if self.steps is None:
            return Duration(first := share * self.minutes), Duration(self.minutes - first)
        steps = math.ceil(share * self.steps)
        return Duration(steps=steps), Duration(steps=self.steps - steps)


def fit(objective: Objective, duration: Duration, peak_rate: float, checkpoint: Path) -> int:
    """Train, resuming from the checkpoint if it exists. Returns the total number of steps."""
    network, optimiser = objective.network, objective.optimiser
    steps, seconds = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(state["network"])
        steps, seconds = state["steps"], state["spent"]
        if duration.share_done(steps, seconds) >= 1:
            return int(steps)
        optimiser.load_state_dict(state["optimiser"])
        torch.manual_seed(torch.initial_seed() + steps)  # so that batches do not repeat

    def learn() -> Tensor:
        optimiser.step(loss := objective.loss())
        return loss.detach()

    step, stride = (as_cuda_graph(learn), GPU_STRIDE) if optimiser.rate.is_cuda else (learn, 1)
    began, done, losses = time.monotonic() - seconds, duration.share_done(steps, seconds), []
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(name := escape(for_terminal(checkpoint.stem)), total=1)
        while done < 1:
            period = int(4 * done), seconds // CHECKPOINT_SECONDS
            optimiser.rate.fill_(peak_rate * _schedule(done))
            for _ in range(min(stride, duration.steps - steps) if duration.steps else stride):
                loss, steps = step(), steps + 1
            if not loss.isfinite():
                raise ModelError(f"the loss is {loss.item()} at step {steps}; try a lower --rate")
            losses.append(loss.item())
            done = duration.share_done(steps, seconds := time.monotonic() - began)
            bar.update(task, completed=done)
            if period != (int(4 * done), seconds // CHECKPOINT_SECONDS):
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                with files.replacing(checkpoint) as draft:
                    torch.save(state | {"steps": steps, "spent": seconds}, draft)
                bar.console.print(f"{name}: step {steps}, loss {fmean(losses):.4f}")
                losses.clear()
    return steps


def _schedule(done: float) -> float:
    """A short warm-up, a plateau, and a linear fall to zero over the last two thirds."""
    return min(0.02 + 50 * done, 1, 1.5 * (1 - done))
