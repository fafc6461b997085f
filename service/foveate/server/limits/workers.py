"""The threads that decode, infer and encode, so that the event loop never does.

Work has a cost in time and one in memory. The unit of both is a pixel of the default preset.
"""

import asyncio
import math
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from foveate.observer.presets import SACCADIC, PresetSource
from foveate.observer.saccadic.gaze import WHOLE
from foveate.options import Options
from foveate.protocol.requests import SceneSize

POOL_COSTS = (1_000_000, 10_000_000)
"""Work past each of these time costs has threads of its own, so smaller work never waits for it."""

SMALL_COST = 100_000
"""Work below this time cost runs under the `TurnLock`."""

MIN_COST = 10_000
"""The time cost of an episode, however small its scene."""

SACCADIC_TIME_COST, SACCADIC_STATE_COST = 15, 10
"""The time for one pixel of a saccadic preset, and the memory for one of its ConvLSTM's state."""


def time_cost(size: SceneSize, options: Options) -> int:
    """How long a scene keeps a thread busy."""
    per_pixel = SACCADIC_TIME_COST if options.preset in SACCADIC else 1
    per_pixel += math.ceil(options.camera.motion)  # its blur is a pass for each pixel of the path
    return max(size.decoded, per_pixel * size.kept, MIN_COST)


def memory_cost(size: SceneSize, preset: PresetSource) -> int:
    """What a stream holds between its messages."""
    return size.kept + (SACCADIC_STATE_COST * min(size.kept, WHOLE) if preset in SACCADIC else 0)


class Workers:
    def __init__(self, threads: int) -> None:
        self._pools = [ThreadPoolExecutor(threads, "foveate") for _ in range(len(POOL_COSTS) + 1)]
        self._parsing = ThreadPoolExecutor(threads, "foveate-parsing")
        self.turns = TurnLock()

    async def run[T](self, work: Callable[[], T], cost: int = 0) -> T:
        if 0 < cost < SMALL_COST:
            work = partial(self.turns.run, work)
        pool = self._pools[bisect_left(POOL_COSTS, cost)]
        return await asyncio.get_running_loop().run_in_executor(pool, work)

    async def parse[T](self, work: Callable[[], T], length: int) -> T:
        """Parse a body of `length` bytes. It may be refused, so it waits for no large scene."""
        pool = self._parsing if length > POOL_COSTS[0] else self._pools[0]
        return await asyncio.get_running_loop().run_in_executor(pool, work)

    def close(self) -> None:
        for pool in (*self._pools, self._parsing):
            pool.shutdown(wait=False, cancel_futures=True)


class TurnLock:
    """Lets one thread at a time run the Python for a small scene. Networks run in parallel.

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
        """Release the lock while a network runs."""
        self._release()
        yield
        self._thread.holds = getattr(self._thread, "takes_turns", False) and self.lock.acquire()

    def _release(self) -> None:
        if getattr(self._thread, "holds", False):
            self._thread.holds = False
            self.lock.release()
