"""Refusing options and glimpses that make no sense."""

from collections.abc import Collection

from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.errors import OptionError, ReadoutError


def check_asked(asker: str, glimpse: Glimpse, asked: Readout | None) -> None:
    if glimpse.readout != asked:
        raise ReadoutError(f"a {asker} takes only the glimpse that it asked for")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"unknown {name} {value!r}; expected one of {', '.join(choices)}")


def check_range(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:
        limits = f"{low:,.10g} to {high:,.10g} {unit}".rstrip()
        raise OptionError(f"{name} must be {limits}, got {value}")
