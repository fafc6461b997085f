"""The ranges of the options that every interface takes."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from foveate.errors import OptionError

MIN_BUDGET = 0.02
MAX_SIDE = 65535
MAX_NOISE, MAX_SHAKE = 64, 16


def check_budget(budget: float) -> float:
    if not (isinstance(budget, Real) and MIN_BUDGET <= round(float(budget), 7) <= 1):
        raise OptionError(
            f"budget must be a share of the pixels from {MIN_BUDGET} to 1, got {budget!r}"
        )
    return min(max(float(budget), MIN_BUDGET), 1.0)  # a float32 misses either end by a hair


def check_seed(seed: int) -> int:
    if not (isinstance(seed, Integral) and seed >= 0):
        raise OptionError(f"seed must be a whole number, 0 or more, got {seed!r}")
    return int(seed)


def check_noise(noise: float) -> float:
    if not (isinstance(noise, Real) and 0 <= noise <= MAX_NOISE):
        raise OptionError(f"noise must be 0 to {MAX_NOISE} grey levels, got {noise!r}")
    return float(noise)


def check_shake(shake: int) -> int:
    if shake not in range(MAX_SHAKE + 1):
        raise OptionError(f"shake must be 0 to {MAX_SHAKE} whole pixels, got {shake!r}")
    return int(shake)


def check_sides(height: int, width: int) -> tuple[int, int]:
    if not all(isinstance(side, Integral) and 0 < side <= MAX_SIDE for side in (height, width)):
        raise OptionError(f"a scene's sides must be 1 to {MAX_SIDE} pixels, got {height}×{width}")
    return int(height), int(width)


def allowance(budget: float, height: int, width: int) -> int:
    """The samples that a budget buys on a scene of this size."""
    return math.floor(budget * (height * width))


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"unknown {name} {value!r}; expected one of {', '.join(choices)}")


def check_range(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:
        limits = f"{low:,.10g} to {high:,.10g} {unit}".rstrip()
        raise OptionError(f"{name} must be {limits}, got {value}")
