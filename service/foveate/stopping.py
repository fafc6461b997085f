"""Early stop: look in steps, until a classifier is confident of the same label twice in a row."""

from typing import Self

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.episode import Readable, Result, pair, result_of, saccades
from foveate.images import ImageSource
from foveate.observer.observer import Observer
from foveate.options import Options

SURE = 0.5
"""The confidence that the second of the two answers must exceed."""


class Inquiry:
    """One episode, which pauses for a classifier's answers. Its caller does the asking:

        while (picture := inquiry.next_picture()) is not None:
            inquiry.hear(label, confidence)

    Without `early_stop` the whole episode is one step.
    """

    result: Result
    """The latest picture, and every glimpse so far."""

    def __init__(self, camera: Readable, observer: Observer, early_stop: bool = True) -> None:
        self._camera, self._observer, self.early_stop = camera, observer, early_stop
        self._steps = observer.steps() if early_stop else iter([None])
        self._glimpses: tuple[Glimpse, ...] = ()
        self._label: int | None = None

    @classmethod
    def begin(cls, image: ImageSource, options: Options) -> Self:
        """An inquiry through a simulated camera."""
        return cls(*pair(image, Observer, options), options.early_stop)

    def next_picture(self) -> Picture | None:
        """Take one more step. None once the answer is settled or the budget is spent."""
        for _ in self._steps:
            if new := tuple(saccades(self._camera, self._observer)):  # else nothing has changed
                self._glimpses += new
                self.result = result_of(self._observer, self._glimpses)
                return self.result.image
        return None

    def hear(self, label: int, confidence: float) -> None:
        """Take the classifier's likeliest label for the latest picture."""
        if label == self._label and confidence > SURE:
            self._steps = iter(())
        self._label = label
