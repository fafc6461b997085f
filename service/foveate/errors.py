"""Errors that a caller can put right, from bad input to a missing extra. Each names its cause."""

import math
import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self


class FoveateError(ValueError):
    """Base of every error that the caller can put right."""


class ImageError(FoveateError):
    """The input is no readable image."""


class TooLargeError(FoveateError):
    """The input is past a limit."""


class OptionError(FoveateError):
    """An option is unknown or out of range."""


class ReadoutError(FoveateError):
    """A readout or glimpse is malformed, or does not fit the scene or the observer."""


class LabelError(FoveateError):
    """A folder's labels cannot be read, or cannot be matched to a classifier's outputs."""


class TextError(FoveateError):
    """A text file is missing, or is not text."""


class ModelError(FoveateError):
    """A model is missing, or is not of the kind that was expected."""


class MissingExtraError(FoveateError, ImportError):
    """An optional dependency is not installed."""


class ImageWarning(UserWarning):
    """An image was read, but probably not as its maker meant."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60
_short.maxlevel = 2


def describe_invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's faults, as one short line that names each option."""

    def describe(fault: Mapping[str, Any]) -> str:
        name = next((part for part in fault["loc"][::-1] if isinstance(part, str)), "input")
        if fault["type"] == "extra_forbidden":
            return f"unknown option {name!r:.60}"
        if fault["type"] == "value_error":  # our own message, which is complete
            return f"{name:.60}: {fault['ctx']['error']!s:.200}"
        got = "" if fault["type"] == "missing" else f", got {_short.repr(fault['input']):.60}"
        return f"{name:.60}: {fault['msg']}{got}"

    return "; ".join(map(describe, faults[:3]))


@contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}, from foveate's {extra!r} extra. "
            f'In a clone of foveate, run: pip install ".[{extra}]"'
        ) from error


class ClassifierError(ModelError):
    """The classifier or the detector is down, or its answer is malformed."""


class RefusedError(ClassifierError):
    """The classifier's server answered with an error."""


class SlowClassifierError(ClassifierError):
    """The classifier did not answer in time."""

    @classmethod
    def after(cls, seconds: float, role: str) -> Self:
        return cls(f"the {role} did not answer within {seconds:g} s")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"unknown {name} {value!r:.60}; expected one of {', '.join(choices)}")


def check_range(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:
        limits = f"{low:,.10g} " + ("or more" if high == math.inf else f"to {high:,.10g}")
        raise OptionError(f"{name} must be {limits}{unit and f' {unit}'}, got {value}")
