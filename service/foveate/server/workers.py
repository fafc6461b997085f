"""The threads that decode, infer and encode, so that the event loop never does."""

import asyncio
import threading
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from foveate.observer.turns import in_turn
from foveate.protocol.scenes import Weight

T = TypeVar("T")

LANES = (1_000_000, 10_000_000)
"""Work past each of these efforts has threads of its own, and holds up nothing smaller."""

IN_TURNS = 100_000
"""Threads take turns at work of less effort than this."""

SACCADIC_EFFORT = 15
"""A pixel of a saccadic preset takes about as long as so many of `default`."""

LEAST_EFFORT = 10_000
"""However small a scene is, its episode takes about as long as so many pixels."""


def effort_of(weight: Weight, preset: str) -> int:
    """How long a scene keeps a thread, in pixels of the default preset."""
    each = SACCADIC_EFFORT if preset.startswith("saccadic") else 1
    return max(weight.decoded, each * weight.kept, LEAST_EFFORT)


class Workers:
    def __init__(self, threads: int) -> None:
        self._lanes = [ThreadPoolExecutor(threads, "foveate") for _ in range(len(LANES) + 1)]
        self._parsing = ThreadPoolExecutor(threads, "foveate-parsing")
        self._turn = threading.Lock()

    async def run(self, work: Callable[[], T], effort: int = 0) -> T:
        if 0 < effort < IN_TURNS:
            work = partial(in_turn, self._turn, work)
        lane = self._lanes[bisect_left(LANES, effort)]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    async def parse(self, work: Callable[[], T], length: int) -> T:
        """Look into a body of so many bytes. A refusal may follow, so it waits behind no scene."""
        lane = self._parsing if length > LANES[0] else self._lanes[0]
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    def close(self) -> None:
        for lane in (*self._lanes, self._parsing):
            lane.shutdown(wait=False, cancel_futures=True)
