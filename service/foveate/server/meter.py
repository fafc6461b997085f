"""The server's ledger: the reads of every request and stream."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from foveate.camera.glimpse import Glimpse
from foveate.ledger import Link, Totals
from foveate.protocol.documents import Rates, Usage

WINDOWS = (1, 10, 60)
"""The seconds over which recent rates are given."""


class Meter:
    """Any thread may count. Count before the reply leaves, so that no client is ever ahead."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.totals = Totals()
        self._clock, self._start = clock, clock()
        self._by_second: deque[tuple[int, Totals]] = deque(maxlen=max(WINDOWS) + 1)
        self._lock = threading.Lock()

    def count(self, glimpses: Iterable[Glimpse]) -> None:
        """Count one camera's glimpses."""
        self.add(Totals.of(glimpses))

    def add(self, added: Totals) -> None:
        with self._lock:
            self.totals += added
            second = int(self._age())
            if self._by_second and self._by_second[-1][0] == second:
                added += self._by_second.pop()[1]
            self._by_second.append((second, added))

    def usage(self, link: Link) -> Usage:
        return Usage.of(self.totals, link, self._age())

    def rates(self, seconds: int) -> Rates:
        with self._lock:
            now = int(self._age())
            within = [totals for second, totals in self._by_second if 0 < now - second <= seconds]
        totals = sum(within, Totals())
        return Rates(
            seconds=seconds,
            pixels_per_second=totals.pixels_read / seconds,
            bytes_per_second=totals.bytes / seconds,
            glimpses_per_second=totals.glimpses / seconds,
            frames_per_second=totals.frames / seconds,
        )

    def _age(self) -> float:
        return self._clock() - self._start
