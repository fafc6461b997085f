"""The threads that decode, infer and encode, so that the event loop never does."""

import asyncio
import threading
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from foveate.observer.turns import in_turn

LANES = (1_000_000, 10_000_000)
"""Work past each of these efforts has threads of its own, and holds up nothing smaller."""

IN_TURNS = 100_000
"""Threads take turns at work of less effort than this."""


class Workers:
    def __init__(self, threads: int) -> None:
        self._lanes = [ThreadPoolExecutor(threads, "foveate") for _ in range(len(LANES) + 1)]
        self._parsing = ThreadPoolExecutor(threads, "foveate-parsing")
        self._turn = threading.Lock()

    async def run[T](self, work: Callable[[], T], effort: int = 0) -> T:
        if 0 < effort < IN_TURNS:
            work = partial(in_turn, self._turn, work)
        lane = self._lanes[bisect_left(LANES, effort)]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    async def parse[T](self, work: Callable[[], T], length: int) -> T:
        """Look into a body of so many bytes. A refusal may follow, so it waits behind no scene."""
        lane = self._parsing if length > LANES[0] else self._lanes[0]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    def close(self) -> None:
        for lane in (*self._lanes, self._parsing):
            lane.shutdown(wait=False, cancel_futures=True)
