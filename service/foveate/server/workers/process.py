"""The server's end of one worker process."""

import asyncio
import multiprocessing
import pickle
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from foveate.server.workers import worker
from foveate.server.workers.costs import LANES
from foveate.server.workers.worker import LENGTH, Forget, Outcome, Stop, WorkerError

FIRST_READ = 1 << 17
"""Room for the whole outcome of most small jobs, so that one read takes it."""

_ENDED = "a worker process ended, as when memory runs out; the server goes on"


class WorkerProcess:
    """`busy` holds the lanes that are in use, and `residents` counts the objects that it keeps."""

    def __init__(self, plugins: Sequence[str]) -> None:
        # A fork would inherit locks that other threads hold, and a fork server needs a folder
        # that it can write to.
        context = multiprocessing.get_context("spawn")
        self._lanes, their_lanes = zip(*(socket.socketpair() for _ in LANES), strict=True)
        their_orders, self._orders = context.Pipe(duplex=False)
        self._process = context.Process(
            target=worker.main, args=(their_lanes, their_orders, plugins), name="foveate-worker"
        )
        self._process.start()
        for theirs in (*their_lanes, their_orders):
            theirs.close()
        for lane in self._lanes:
            lane.setblocking(False)
        self._jobs = [0 for _ in LANES]
        self._ended = False
        self.busy: set[int] = set()
        self.residents = 0

    @property
    def is_alive(self) -> bool:
        return not self._ended and self._process.is_alive()

    def begin(self, job: Callable[[], object]) -> None:
        """Begin a small job before there is an event loop. Then call `wait`."""
        self._jobs[0] += 1
        worker.send(self._lanes[0], job)

    def wait(self) -> None:
        (lane := self._lanes[0]).setblocking(True)
        try:
            with lane.makefile("rb") as outcomes:
                outcome: Outcome[object] = worker.receive(outcomes)
        except (EOFError, OSError) as error:
            raise WorkerError("a worker process failed to start; the log says why") from error
        lane.setblocking(False)
        outcome.result()

    def submit[T](self, lane: int, job: Callable[[], T]) -> asyncio.Task[Outcome[T]]:
        """Begin a job. Never cancel its task, or the lane would be left within a message."""
        data = pickle.dumps(job)
        self._jobs[lane] += 1
        loop = asyncio.get_running_loop()
        return asyncio.Task(self._exchange(self._lanes[lane], data), loop=loop, eager_start=True)

    def stop(self, lane: int) -> None:
        """End the lane's job at its next checkpoint."""
        self._order(Stop(lane, self._jobs[lane]))

    def forget(self, resident: int) -> None:
        self._order(Forget(resident))

    def kill(self) -> None:
        self._ended = True
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.join()
        for end in (*self._lanes, self._orders):
            end.close()

    def _order(self, order: Stop | Forget) -> None:
        with suppress(OSError):  # it has ended, and so holds nothing
            self._orders.send(order)

    async def _exchange(self, lane: socket.socket, job: bytes) -> Outcome[Any]:
        loop = asyncio.get_running_loop()
        try:
            await loop.sock_sendall(lane, LENGTH.pack(len(job)) + job)
            del job
            start = await loop.sock_recv(lane, FIRST_READ)
            if len(start) < LENGTH.size:
                raise ConnectionError
            (length,), data = LENGTH.unpack_from(start), memoryview(start)[LENGTH.size :]
            if (read := len(data)) < length:
                whole = np.empty(length, np.uint8).data  # zeroing it would stall the loop
                whole[:read], data = data, whole
            while read < length:
                if not (more := await loop.sock_recv_into(lane, data[read:])):
                    raise ConnectionError
                read += more
        except OSError:
            self.kill()
            return Outcome(None, WorkerError(_ENDED))
        outcome: Outcome[Any] = pickle.loads(data)
        return outcome
