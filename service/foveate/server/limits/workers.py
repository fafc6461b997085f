"""The threads that decode, infer and encode, so that the event loop never does."""

import asyncio
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from foveate.observer.presets import SACCADIC, PresetSource
from foveate.observer.saccadic.gaze import WHOLE
from foveate.protocol.requests import SceneSize

LANES = (1_000_000, 10_000_000)
"""Work past each of these efforts has threads of its own, and holds up nothing smaller."""

IN_TURNS = 100_000
"""Threads take turns at work of less effort than this."""


class Workers:
    def __init__(self, threads: int) -> None:
        self._lanes = [ThreadPoolExecutor(threads, "foveate") for _ in range(len(LANES) + 1)]
        self._parsing = ThreadPoolExecutor(threads, "foveate-parsing")
        self.turns = TurnLock()

    async def run[T](self, work: Callable[[], T], effort: int = 0) -> T:
        if 0 < effort < IN_TURNS:
            work = partial(self.turns.run, work)
        lane = self._lanes[bisect_left(LANES, effort)]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    async def parse[T](self, work: Callable[[], T], length: int) -> T:
        """Look into a body of so many bytes. A refusal may follow, so it waits behind no scene."""
        lane = self._parsing if length > LANES[0] else self._lanes[0]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    def close(self) -> None:
        for lane in (*self._lanes, self._parsing):
            lane.shutdown(wait=False, cancel_futures=True)


class TurnLock:
    """Threads take turns at the Python of small scenes, and run their networks side by side.

    On small arrays NumPy releases the interpreter's lock hundreds of times an episode, each for a
    few microseconds. Threads that then take it from each other lose more than they gain. So each
    holds `lock` from the end of one of its networks to the start of the next.
    """

    def __init__(self) -> None:
        self.lock, self._thread = threading.Lock(), threading.local()

    def run[T](self, work: Callable[[], T]) -> T:
        self._thread.takes_turns = True
        try:
            return work()
        finally:
            self._release()
            self._thread.takes_turns = False

    @contextmanager
    def released(self) -> Iterator[None]:
        """Marks a network's run, for which other threads need not wait."""
        self._release()
        yield
        self._thread.holds = getattr(self._thread, "takes_turns", False) and self.lock.acquire()

    def _release(self) -> None:
        if getattr(self._thread, "holds", False):
            self._thread.holds = False
            self.lock.release()


SACCADIC_EFFORT = 15
"""A pixel of a saccadic preset takes about as long as so many of `default`."""

STATE_ROOM = 10
"""A pixel of the ConvLSTM's state takes about as much memory as so many of `default`."""

LEAST_EFFORT = 10_000
"""However small a scene is, its episode takes about as long as so many pixels."""


def time_cost(weight: SceneSize, preset: PresetSource) -> int:
    """How long a scene keeps a thread."""
    each = SACCADIC_EFFORT if preset in SACCADIC else 1
    return max(weight.decoded, each * weight.kept, LEAST_EFFORT)


def memory_cost(weight: SceneSize, preset: PresetSource) -> int:
    """What a stream holds between its messages."""
    return weight.kept + (STATE_ROOM * min(weight.kept, WHOLE) if preset in SACCADIC else 0)
