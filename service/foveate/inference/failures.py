"""How a downstream classifier can let us down."""

from typing import Self

from foveate.errors import ModelError

TIMEOUT = 10.0
"""The seconds that a classifier gets to answer, by default."""


class ClassifierError(ModelError):
    """The classifier is down, or its answer is nonsense."""


class SlowClassifierError(ClassifierError):
    """The classifier did not answer in time."""

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(f"the classifier did not answer within {seconds:g} s")
