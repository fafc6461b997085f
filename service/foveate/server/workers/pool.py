"""Which worker process runs which job, and when.

A process runs one job at a time in each of its lanes. Jobs that find no free lane wait here, in
order, so that one whose client leaves is dropped before any work is done for it. Processes start as
the load calls for them, and one that ends is replaced in the same way.
"""

import asyncio
import atexit
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, Self

from foveate.server.workers.costs import LANES, lane_of
from foveate.server.workers.process import WorkerProcess
from foveate.server.workers.worker import WorkerError, with_resident

STOP_TIMEOUT = 30
"""The seconds that a stopped job has to reach a checkpoint. Then its process is killed."""

_keys = count()


class Workers:
    """At most `limit` processes. Each first runs `prepare`, and the first starts at once."""

    def __init__(self, limit: int, plugins: Sequence[str], prepare: Callable[[], object]) -> None:
        self._limit, self._plugins, self._prepare = limit, plugins, prepare
        # Workers inherit this. NumPy would start a thread for every core in each of them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self._processes = [WorkerProcess(plugins)]
        self._processes[0].begin(prepare)
        self._starting: set[WorkerProcess] = set()
        self._waiting: list[dict[asyncio.Future[WorkerProcess], WorkerProcess | None]]
        self._waiting = [{} for _ in LANES]
        atexit.register(self.close)

    def check(self) -> None:
        """Wait until the first process is ready, and raise its error if it is not."""
        self._processes[0].wait()

    async def run[T](self, job: Callable[[], T], cost: int, on: WorkerProcess | None = None) -> T:
        """The result of a job, which must pickle. `cost` is its `time_cost`.

        If the caller is cancelled, the job is stopped. The cancellation goes on only once it has
        ended, so what the caller has reserved for the job stays reserved until then.
        """
        process = await self._take(lane := lane_of(cost), on)
        try:
            running = process.submit(lane, job)
        except BaseException:
            self._release(process, lane)
            raise
        del job  # it may hold a large file
        running.add_done_callback(lambda _: self._release(process, lane))
        try:
            return (await asyncio.shield(running)).result()
        except asyncio.CancelledError:
            if not running.done():
                process.stop(lane)
                await asyncio.wait([running], timeout=STOP_TIMEOUT)
            if not running.done():
                process.kill()
            raise

    def resident[S](self, initial: S) -> Resident[S]:
        """A home for an object, in the process that has the fewest."""
        if all(process.residents for process in self._alive()):
            self._grow()
        if not (alive := self._alive()):
            raise WorkerError("the server is shutting down")
        return Resident(min(alive, key=lambda each: (each.residents, len(each.busy))), initial)

    def kill(self) -> None:
        """End all work at once, and take no more."""
        self._limit = 0
        for process in self._processes:
            process.kill()

    def close(self) -> None:
        atexit.unregister(self.close)
        self.kill()
        for process in self._processes:
            process.close()

    async def _take(self, lane: int, only: WorkerProcess | None) -> WorkerProcess:
        if process := self._free(lane, only):
            process.busy.add(lane)
            return process
        turn: asyncio.Future[WorkerProcess] = asyncio.get_running_loop().create_future()
        self._waiting[lane][turn] = only
        try:
            if not only:
                self._grow()
            return await turn
        except BaseException:
            if turn.done() and not turn.cancelled():
                self._release(turn.result(), lane)
            raise
        finally:
            self._waiting[lane].pop(turn, None)

    def _free(self, lane: int, only: WorkerProcess | None) -> WorkerProcess | None:
        if only:
            return None if lane in only.busy else only
        free = [each for each in self._processes if lane not in each.busy and each.is_alive]
        return min(free, key=lambda each: len(each.busy), default=None)

    def _release(self, process: WorkerProcess, lane: int) -> None:
        """Pass the lane on to the first job that can use it."""
        is_alive = process.is_alive
        for turn, only in self._waiting[lane].items():
            if not turn.done() and (only is process or (is_alive and not only)):
                return turn.set_result(process)
        process.busy.discard(lane)
        if not is_alive and None in self._waiting[lane].values():
            self._grow()
        return None

    def _alive(self) -> list[WorkerProcess]:
        return [process for process in self._processes if process.is_alive]

    def _grow(self) -> None:
        """Start one more process. No more start at once than are ready, so their number doubles."""
        if len(self._processes) > len(alive := self._alive()):
            for ended in [each for each in self._processes if each not in alive and not each.busy]:
                self._processes.remove(ended)
                ended.close()
        starting = len(self._starting.intersection(alive))
        if len(alive) >= self._limit or (starting and 2 * starting >= len(alive)):
            return
        self._processes.append(process := WorkerProcess(self._plugins))
        self._starting.add(process)
        process.busy.update(LANES)
        process.submit(0, self._prepare).add_done_callback(lambda _: self._started(process))

    def _started(self, process: WorkerProcess) -> None:
        self._starting.remove(process)
        for lane in LANES:
            self._release(process, lane)
        if any(None in waiting.values() for waiting in self._waiting):
            self._grow()


class Resident[S]:
    """An object that stays in one process between its jobs, until the `with` block's exit."""

    def __init__(self, process: WorkerProcess, initial: S) -> None:
        self.process, self._key = process, next(_keys)
        self._initial: S | None = initial
        process.residents += 1

    def job[T](self, method: Callable[..., T], *args: Any) -> Callable[..., T]:
        """A job for `process` that calls one of the object's methods. Run each before the next."""
        initial, self._initial = self._initial, None
        return partial(with_resident, self._key, initial, method, *args)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.residents -= 1
        self.process.forget(self._key)
