"""Stopping work that nobody waits for any more.

A thread cannot be interrupted from outside. So the loop calls `checkpoint` before each exposure
and each tile of a network, and whoever owns the thread says with `cancel_when` when to stop there.
"""

import threading
from collections.abc import Callable

_thread = threading.local()


class Cancelled(BaseException):
    """The work was stopped. Like `KeyboardInterrupt`, it passes the handlers for faults."""


def cancel_when(condition: Callable[[], bool]) -> None:
    """From now on, this thread's work stops at the first checkpoint where `condition` holds."""
    _thread.condition = condition


def checkpoint() -> None:
    if (condition := getattr(_thread, "condition", None)) and condition():
        raise Cancelled
