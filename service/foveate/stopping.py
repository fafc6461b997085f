"""Early stop: look in steps, until a classifier gives the same label twice running and is sure."""

from collections.abc import Iterable, Iterator

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.episode import Readable, Result
from foveate.observer.observer import Observer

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
        self._steps: Iterator[Iterable[Readout]] = (
            observer.steps() if early_stop else iter([iter(observer.next_readout, None)])
        )
        self._glimpses: list[Glimpse] = []
        self._label: int | None = None

    def next_picture(self) -> Picture | None:
        """Take one more step. None once the answer is settled or the budget is spent."""
        seen = len(self._glimpses)
        for step in self._steps:
            for readout in step:
                self._observer.see(glimpse := self._camera.read(readout))
                self._glimpses.append(glimpse)
            if len(self._glimpses) > seen:  # the same picture twice would prove nothing
                self.result = Result(self._observer.reconstruct(), tuple(self._glimpses))
                return self.result.image
        return None

    def hear(self, label: int, confidence: float) -> None:
        """Take the classifier's likeliest label for the latest picture."""
        if label == self._label and confidence > SURE:
            self._steps = iter(())
        self._label = label
