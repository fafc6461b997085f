"""What a training run is asked to do."""

import math
import shlex
from dataclasses import dataclass, fields
from pathlib import Path

from foveate.errors import OptionError


@dataclass(frozen=True)
class Recipe:
    """Each field is a flag of `foveate train`. A `start` of None is the shipped models."""

    photos: Path
    minutes: float = 8.0
    policy_minutes: float = 2.0
    teacher: tuple[str, ...] = (
        "resnet18.tv_in1k",
        "resnet18.a1_in1k",
        "mobilenetv3_large_100.ra_in1k",
    )
    start: Path | None = None
    from_scratch: bool = False
    rate: float | None = None
    size: int = 224
    limit: int = 20_000
    seed: int = 0
    terms: str = ""

    def __post_init__(self) -> None:
        times = (self.minutes, self.policy_minutes)
        if not all(0 <= minutes < math.inf for minutes in times) or not any(times):
            raise OptionError(f"minutes must be 0 or more, and not both 0, got {times}")
        if self.from_scratch and self.start:
            raise OptionError("--from-scratch takes no --start")
        if self.size < 64 or self.size % 32:
            raise OptionError(f"size must be a multiple of 32, from 64 up, got {self.size}")
        if self.rate is not None and not 0 < self.rate < 1:
            raise OptionError(f"rate must lie between 0 and 1, got {self.rate}")

    @property
    def peak_rate(self) -> float:
        """Fine-tuning is gentle, so that a short run keeps what the start had learnt."""
        return self.rate or (1.5e-3 if self.from_scratch else 2e-4)

    @property
    def command(self) -> str:
        """The command that repeats the run. It gives folders' names, but not their paths."""
        words = ["foveate", "train", self.photos.resolve().name]
        for field in fields(self)[1:]:
            value, flag = getattr(self, field.name), f"--{field.name.replace('_', '-')}"
            if field.name == "terms" or (value == field.default and "minutes" not in field.name):
                continue
            for each in value if isinstance(value, tuple) else [value]:
                text = each.resolve().name if isinstance(each, Path) else str(each)
                text = f"{each:g}" if isinstance(each, float) else text
                words += [flag] if each is True else [flag, text]
        return shlex.join(words)
