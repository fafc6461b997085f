"""The light on the sensor during an exposure."""

from collections.abc import Callable
from typing import Any, cast

from foveate.arrays import Picture


class Photosites:
    """A scene's pixels, and whatever a sensor works out from them once for all its glimpses."""

    def __init__(self, pixels: Picture) -> None:
        self.pixels = pixels
        self._prepared: dict[Callable[[Picture], Any], Any] = {}

    def prepared[T](self, prepare: Callable[[Picture], T]) -> T:
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self.pixels)
        return cast(T, self._prepared[prepare])
