"""One budget for many images: plain scenes give samples to busy ones, with no classifier.

Each image has its first glimpse as usual, which shows its need. What would be left of the images'
allowances is then divided in proportion to their needs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice

from foveate.camera.camera import Camera
from foveate.episode import Result, result_of, saccades
from foveate.errors import check_range
from foveate.images import ImageSource
from foveate.observer.observer import Observer
from foveate.options import Options, takes_options

SAVINGS_LAST = 8
"""Each group may spend one part in this number of what earlier groups saved."""


class SharedBudget:
    """Divides samples among groups of observers, and never lends any from a later group."""

    def __init__(self) -> None:
        self.saved = 0
        self._offered, self._claimed = 0, 0.0

    def divide(self, observers: Sequence[Observer]) -> None:
        """Grant its part to each observer, which has seen its first glimpse."""
        needs = {each: need for each in observers if (need := each.need()) is not None}
        offers = {each: each.allowance - each.pixels_read for each in needs}
        claims = {each: offers[each] * need for each, need in needs.items()}
        offered, claimed = sum(offers.values()), sum(claims.values())
        if not 0 < claimed < math.inf:  # a policy of the user's may forbid every read
            return
        self._offered += offered
        self._claimed += claimed
        fair = claimed * self._offered / self._claimed  # at the mean rate of all images so far
        spent = min(round(fair + self.saved / SAVINGS_LAST), offered + self.saved)
        for observer, claim in claims.items():
            observer.grant(int(spent * (claim / claimed)))


@takes_options("budget", without=["preset"])
def reconstruct_many(
    images: Iterable[ImageSource], options: Options, *, together: int = 64
) -> Iterator[Result]:
    """A result for each image, in order. Between them they read `budget` of their pixels.

    Groups of `together` images are looked at before any of them is finished. With 1, as for a
    live stream, an image can have only what earlier ones saved.
    """
    check_range("together", together, 1, math.inf)
    cameras = (Camera(image, options=options) for image in images)
    return _results(batched(cameras, together, strict=False), options)


def _results(groups: Iterable[Sequence[Camera]], options: Options) -> Iterator[Result]:
    budget = SharedBudget()
    for group in groups:
        pairs = [(each, Observer(each.height, each.width, options=options)) for each in group]
        firsts = [tuple(islice(saccades(*each), 1)) for each in pairs]
        allowed = sum(observer.allowance for _, observer in pairs)
        budget.divide([observer for _, observer in pairs])
        for (camera, observer), first in zip(pairs, firsts, strict=True):
            yield result_of(observer, (*first, *saccades(camera, observer)))
        budget.saved += allowed - sum(observer.pixels_read for _, observer in pairs)
