"""Early stop: look in steps, until a classifier is sure of its label."""

import heapq
from collections.abc import Iterable
from typing import Self

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.episode import Readable, Result, pair, result_of, saccades
from foveate.images import ImageSource
from foveate.observer.observer import Observer
from foveate.options import Options

SURE, SURE_AGAIN = 0.75, 0.6
"""The `certainty` above which reading ends: for a new label, and for the same label as before.
Past these, another step seldom changed the answer on held-back photographs."""
RIVALS = 5


def certainty(chances: Iterable[float]) -> float:
    """The likeliest class's share of the probability of the `RIVALS` likeliest.

    A classifier trained with smoothed labels spreads much of its probability over all the other
    classes. Its top probability is then low even when it has no doubt, but this share is not.
    """
    top = heapq.nlargest(RIVALS, chances)
    return float(top[0] / sum(top))


class Inquiry:
    """One episode, which pauses for a classifier's answers. Its caller does the asking:

        while (picture := inquiry.next_picture()) is not None:
            inquiry.hear(label, certainty(probabilities))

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
        """Take the classifier's likeliest label for the latest picture, and its `certainty`.

        A confidence of 1 is that of a bare label, which says nothing until it is repeated.
        """
        if confidence > SURE_AGAIN if label == self._label else SURE < confidence < 1:
            self._steps = iter(())
        self._label = label
