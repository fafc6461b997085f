"""What runs in a worker process.

Each lane is a thread that reads a job from its socket, runs it and writes back the outcome. Both
travel as a pickle after its length. One more thread takes the orders that cannot wait for a lane.
The process ends when the server's ends of these sockets close, so it never outlives the server.
"""

import os
import pickle
import signal
import struct
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from socket import socket
from typing import Any, BinaryIO, NamedTuple

from foveate.cancellation import Cancelled, cancel_when
from foveate.errors import FoveateError
from foveate.observer.networks.runtime import share_arena
from foveate.plugins import load_installed_plugins, load_plugin

LENGTH = struct.Struct("<Q")

FAILED = "the server failed; its log says why"
"""All that a client is told of a fault in our code or a plugin's."""

_residents: dict[int, Any] = {}


class WorkerError(FoveateError):
    """A worker failed, or its process ended."""


class Outcome[T](NamedTuple):
    value: T
    error: FoveateError | None = None

    def result(self) -> T:
        if self.error:
            raise self.error
        return self.value


@dataclass(frozen=True)
class Stop:
    """Stop this lane's job, if it is still the one with this number. They count from 1."""

    lane: int
    job: int


@dataclass(frozen=True)
class Forget:
    resident: int


def with_resident[S, T](key: int, initial: S | None, method: Callable[..., T], *args: Any) -> T:
    """Call a method of an object that stays in this process. Its first job brings it."""
    return method(_residents.setdefault(key, initial), *args)


def load_plugins(modules: Sequence[str]) -> None:
    load_installed_plugins()
    for module in modules:
        load_plugin(module)


def send(lane: socket, message: object) -> None:
    data = pickle.dumps(message)
    if len(data) < 1 << 20:  # one write wakes the reader once, but costs a copy
        lane.sendall(LENGTH.pack(len(data)) + data)
    else:
        lane.sendall(LENGTH.pack(len(data)))
        lane.sendall(data)


def receive(lane: BinaryIO) -> Any:
    lane.read(LENGTH.size)
    return pickle.load(lane)


def main(lanes: Sequence[socket], orders: Connection, plugins: Sequence[str]) -> None:
    # A terminal and systemd signal every process, but work in flight is to finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    share_arena()
    load_plugins(plugins)
    served = [_Lane(lane) for lane in lanes]
    threading.Thread(target=_until_failure, args=[lambda: _obey(orders, served)]).start()
    for lane in served[1:]:
        threading.Thread(target=_until_failure, args=[lane.serve]).start()
    _until_failure(served[0].serve)


class _Lane:
    def __init__(self, lane: socket) -> None:
        self._socket, self._job, self.stopped = lane, 0, 0

    def serve(self) -> None:
        cancel_when(lambda: self.stopped == self._job)
        self._socket.setblocking(True)
        with self._socket.makefile("rb") as jobs:
            while True:
                self._job += 1
                send(self._socket, _outcome(receive(jobs)))


def _outcome(job: Callable[[], Any]) -> Outcome[Any]:
    try:
        return Outcome(job())
    except Cancelled:
        return Outcome(None, WorkerError("the work was stopped"))
    except FoveateError as error:
        return Outcome(None, error.with_traceback(None))
    except Exception:
        traceback.print_exc()
        return Outcome(None, WorkerError(FAILED))


def _obey(orders: Connection, lanes: Sequence[_Lane]) -> None:
    while True:
        match orders.recv():
            case Stop(lane, job):
                lanes[lane].stopped = job
            case Forget(resident):
                _residents.pop(resident, None)


def _until_failure(loop: Callable[[], None]) -> None:
    """End the whole process with any of its threads, or the server would wait for that one."""
    try:
        loop()
    except EOFError, ConnectionError, pickle.UnpicklingError:
        pass  # the server has ended
    except BaseException:
        traceback.print_exc()
    os._exit(1)
