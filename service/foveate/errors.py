"""The errors that a caller's input can cause. Each message names the cause."""

from collections.abc import Iterable, Mapping
from typing import Any


class FoveateError(ValueError):
    """Base of every error that the caller can mend."""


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


class ModelError(FoveateError):
    """A model is missing, or is not of the kind that was expected."""


class MissingExtraError(FoveateError, ImportError):
    """An optional dependency is not installed."""


def describe_invalid(faults: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's list of faults, as one line that names each option."""

    def describe(fault: Mapping[str, Any]) -> str:
        name = fault["loc"][-1] if fault["loc"] else "input"
        if fault["type"] == "extra_forbidden":
            return f"unknown option {name!r}"
        got = "" if fault["type"] == "missing" else f", got {fault['input']!r:.60}"
        return f"{name}: {fault['msg']}{got}"

    return "; ".join(map(describe, faults))
