"""One training command: its settings, its output, and the checkpoints that let it resume."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from foveate import files
from foveate.errors import OptionError, check_range
from foveate_training.dataset import Photos
from foveate_training.devices import best_device
from foveate_training.teachers import Statistics
from foveate_training.trainer import Duration, Objective, fit
from foveate_training.weights import Run


@dataclass(frozen=True)
class Job(ABC):
    """`command` names the job on cards and for resuming. `skip` is told of unreadable files."""

    photos: Path
    output: Path
    command: str
    duration: Duration
    rate: float
    limit: int
    seed: int
    terms: str
    skip: Callable[[str], None]
    device: torch.device = field(default_factory=best_device)
    statistics: Statistics = (None, None)

    def __post_init__(self) -> None:
        if not 0 < self.rate < 1:
            raise OptionError(f"rate must lie between 0 and 1, got {self.rate}")
        check_range("seed", self.seed, 0, 2**63)
        self._check()

    @property
    @abstractmethod
    def checkpoints(self) -> Path:
        """The folder that holds the job's state until the job ends."""

    @abstractmethod
    def _check(self) -> None:
        """Refuse a job that cannot run, or whose output holds other work."""

    def read_photos(self, size: int) -> Photos:
        return Photos(self.photos, size, self.limit, self.skip, self.device)

    def begin(self) -> None:
        """Mark the checkpoints as this job's, so that the same command resumes it."""
        files.write(self._marker, self._identity)

    def fit(self, stage: str, objective: Objective, duration: Duration) -> int:
        """Train or resume one named stage of the job. Returns its number of steps."""
        self.begin()
        return fit(objective, duration, self.rate, self.checkpoints / f"{stage}.pt")

    def record(self, photos: int, steps: int, **details: Any) -> Run:
        device = torch.cuda.get_device_name() if self.device.type == "cuda" else "a CPU"
        return Run(self.command, photos, self.terms, steps, device, **details)

    def delete_checkpoints(self, *stages: str) -> None:
        paths = [*(self.checkpoints / f"{stage}.pt" for stage in stages), self._marker]
        files.discard_drafts(paths)
        for path in paths:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # the user has put files of their own there
            self.checkpoints.rmdir()

    @property
    def _marker(self) -> Path:
        return self.checkpoints / "command.txt"

    @property
    def _identity(self) -> str:
        return f"{self.command}  # on {self.photos.resolve()}"


class FolderJob(Job):
    """The output is a folder of models. It must be new, or hold this same job, interrupted."""

    @property
    def checkpoints(self) -> Path:
        return self.output / "checkpoints"

    def _check(self) -> None:
        if self._marker.exists():
            if (other := self._marker.read_text(encoding="utf-8")) != self._identity:
                raise OptionError(
                    f"{self.output} holds another run that was interrupted. Resume it with the "
                    f"options of '{other}', or choose another output"
                )
        elif self.output.exists() and any(self.output.iterdir()):
            raise OptionError(f"{self.output} is not empty; choose a new folder")


class FileJob(Job):
    """The output is one new safetensors file. Each command has its own checkpoints beside it."""

    @property
    def checkpoints(self) -> Path:
        digest = hashlib.sha256(f"{self.command} {self.photos.resolve()}".encode()).hexdigest()
        return self.output.with_suffix(f".{digest[:8]}.checkpoints")

    def _check(self) -> None:
        if not self.duration:
            raise OptionError("minutes or steps must be above 0")
        if self.output.suffix != ".safetensors":
            raise OptionError(f"the output must end in .safetensors, got {self.output}")
        if self.output.exists():
            raise OptionError(f"{self.output} exists; choose a new name")
