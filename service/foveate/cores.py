"""Spreading one scene's work over the cores, where nothing else is spreading work already."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

from foveate.cancellation import checkpoint


def default_workers() -> int:
    """One thread a core, up to the point where Python's share of the work holds them back."""
    return min(os.process_cpu_count() or 1, 4)


def free_cores() -> int:
    """How many threads this one may start for a scene.

    A thread or a child process is one of somebody's workers, as in the server or a DataLoader,
    and the other cores have their own. Ray, torchrun and joblib say so by `OMP_NUM_THREADS`.
    """
    if multiprocessing.parent_process() or threading.current_thread() != threading.main_thread():
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(default_workers(), int(limit) or 1) if limit.isdecimal() else default_workers()


def on_free_cores[T, R](work: Callable[[T], R], items: Sequence[T]) -> Generator[R]:
    """As `map`. Few results wait at a time, which bounds memory. Close it to end its threads."""
    if len(items) < 2 or (threads := free_cores()) < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads, "foveate-tiles") as pool:
        for result in pool.map(work, items, buffersize=2 * threads):
            checkpoint()  # the caller's condition holds in its own thread alone
            yield result
