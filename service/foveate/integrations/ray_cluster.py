"""Joining a running Ray cluster, and a `map` that runs on it with Ray Data."""

import logging
import pickle
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from foveate.errors import FoveateError, OptionError, needs

CONNECT_TIMEOUT = 5
"""The seconds that a cluster's head gets to take a connection."""

type Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

TASKS_PER_CORE = 4
"""Enough that no core stands idle for long at the end."""
MAX_TASK_ITEMS = 64
"""The most items that are lost with a worker."""


def connect(address: str) -> None:
    """`address` is the head's HOST:PORT, or `auto` for the cluster that this machine is in."""
    with needs("ray", "Running on Ray"):
        import ray.data
    if address != "auto":
        _check_reachable(address)
    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, ignore_reinit_error=True)


def _check_reachable(address: str) -> None:
    """Ray would go on trying a wrong address for minutes."""
    try:
        head = urlsplit(f"//{address}")
        host, port = head.hostname, head.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise OptionError(f"a Ray cluster's address is HOST:PORT or auto, got {address!r}")
    try:
        socket.create_connection((host, port), CONNECT_TIMEOUT).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from error


def cluster_map(address: str) -> Map:
    """A `map` that keeps the items' order. Ray repeats a lost worker's share of the work."""
    connect(address)
    return _map


def _map(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order, context.enable_progress_bars = True, False
    here = Path.cwd()

    # Rows are pickles, since Arrow has no type for our values.
    def run(row: dict[str, Any]) -> dict[str, Any]:
        with chdir(here) if here.is_dir() else nullcontext():  # relative paths keep their meaning
            try:
                outcome = work(pickle.loads(row["item"]))
            except FoveateError as error:  # Ray would bury its message in a traceback
                outcome = error
        return {"outcome": pickle.dumps(outcome)}

    cores = int(ray.cluster_resources().get("CPU", 1))
    tasks = max(TASKS_PER_CORE * cores, len(items) // MAX_TASK_ITEMS)
    rows = ray.data.from_items([pickle.dumps(item) for item in items], override_num_blocks=tasks)
    with redirect_stdout(
        sys.stderr
    ):  # Ray prints notices of lost workers, and stdout holds results
        for row in rows.map(run).iter_rows():
            if isinstance(outcome := pickle.loads(row["outcome"]), FoveateError):
                raise outcome
            yield outcome
