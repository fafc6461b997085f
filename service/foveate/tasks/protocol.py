"""What an evaluation needs of the user's model: a classifier, a detector, a reader or any other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from foveate.arrays import Picture

type Labels = Mapping[Path, Any]
"""The images to measure, each with its true value."""
type Skip = Callable[[str], None]
"""Is told of each file or label that cannot be used, in a line that names it."""


class Answer(NamedTuple):
    """What a model says of one picture.

    `value` has the form of a label: a class number, boxes or a text, made of JSON values so that
    it can be cached. Early stop uses `confidence`. `outputs` counts a classifier's classes.
    """

    value: Any
    confidence: float = 1.0
    outputs: int | None = None


class Judge(Protocol):
    """The part of a task that the runner uses. A `Classifier` is one too."""

    def frame(self, scene: Picture) -> Picture: ...

    def answers(self, pictures: Sequence[Picture]) -> Sequence[Answer]: ...

    def score(self, answer: Answer, truth: Any) -> Any: ...


class Task(ABC):
    """A model, with its preprocessing and its score. A subclass needs `answers` and `score`.

    `measure` is the score's name in a report.
    """

    measure = "score"
    name = ""

    @abstractmethod
    def answers(self, pictures: Sequence[Picture]) -> Sequence[Answer]:
        """An answer for each picture of a batch."""

    @abstractmethod
    def score(self, answer: Answer, truth: Any) -> Any:
        """How good an answer is, from 0 to 1, or anything else that `total` takes.

        `truth` is the label, or else the value that was given for the original.
        """

    def answers_given(self, pictures: Sequence[Picture], labels: Sequence[Any]) -> Sequence[Answer]:
        """For a model that must be told where to look. An unlabelled picture's label is None."""
        return self.answers(pictures)

    def total(self, scores: Sequence[Any]) -> float:
        """The figure for many pictures, from 0 to 1, or NaN if they define none."""
        return fmean(scores)

    def labels(self, folder: Path, skip: Skip) -> Labels | None:
        """The folder's labels, if it has any."""
        return None

    def frame(self, scene: Picture) -> Picture:
        """The scene as the model takes it. The camera looks at this."""
        return scene

    def check(self, scores: Sequence[Any]) -> None:  # noqa: B027
        """Raise an error if these scores of the originals show that the model is set up wrongly."""

    def record(self) -> dict[str, Any]:
        """The preprocessing and settings, as JSON values for the report."""
        return {}

    def describe(self, value: Any) -> str:
        """An answer's value in a few words, for the report's page."""
        return str(value)

    def illustrate(self, picture: Picture, value: Any, truth: Any) -> Picture:
        """The picture as the report's page shows it, with the answer's value if it can be drawn."""
        return picture
