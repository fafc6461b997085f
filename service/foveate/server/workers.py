"""The threads that decode, infer and encode, so that the event loop never does."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

LARGE = 1_000_000
"""Work on more pixels than this has a lane of its own, so that small work never waits behind it."""


class Workers:
    def __init__(self, threads: int) -> None:
        self._small = ThreadPoolExecutor(threads, "foveate")
        self._large = ThreadPoolExecutor(max(threads - 1, 1), "foveate-large")

    async def run(self, work: Callable[[], T], pixels: int = 0) -> T:
        lane = self._large if pixels > LARGE else self._small
        return await asyncio.get_running_loop().run_in_executor(lane, work)

    def close(self) -> None:
        for lane in (self._small, self._large):
            lane.shutdown(wait=False, cancel_futures=True)
