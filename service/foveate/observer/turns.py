"""Threads that take turns at the Python of small scenes, and run their networks side by side.

On small arrays NumPy gives up the interpreter's lock hundreds of times an episode, each for a few
microseconds. Threads that then snatch it from each other lose more than they gain. One that waits
for its turn is woken only when another starts a network. Work without a network takes no turns.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Thread(threading.local):
    turn: threading.Lock | None = None
    holds = False


_thread = _Thread()


def in_turn[T](turn: threading.Lock, work: Callable[[], T]) -> T:
    """Do `work`, holding `turn` from the end of each of its networks to the start of the next."""
    _thread.turn = turn
    try:
        return work()
    finally:
        _give_up()
        _thread.turn = None


@contextmanager
def aside() -> Iterator[None]:
    """Marks a network's run, for which other threads need not wait."""
    _give_up()
    yield
    if _thread.turn:
        _thread.holds = _thread.turn.acquire()


def _give_up() -> None:
    if _thread.turn and _thread.holds:
        _thread.holds = False
        _thread.turn.release()
