"""What an evaluation needs of the user's model: a classifier, a detector or a reader."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from foveate.arrays import Picture


class Answer(NamedTuple):
    """What a model says of one picture.

    `value` has the form of a label: a class number, boxes or a text, made of JSON values so that
    it can be cached. Early stop uses `confidence`. `outputs` counts a classifier's classes.
    """

    value: Any
    confidence: float = 1.0
    outputs: int | None = None


class Task[Score](Protocol):
    """A model, with its preprocessing and its way of scoring."""

    def frame(self, scene: Picture) -> Picture:
        """The scene as the model takes it. The camera looks at this."""

    def answers(self, pictures: Sequence[Picture]) -> Sequence[Answer]:
        """An answer for each picture of a batch."""

    def score(self, answer: Answer, truth: Any) -> Score:
        """How good an answer is. `truth` is the label, or else the value given for the original."""
