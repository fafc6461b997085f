"""`map`, on Ray Data. Ray does a lost worker's share again, so the work must be safe to repeat."""

import logging
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from foveate.errors import FoveateError, needs
from foveate.integrations.ray_cluster import connect

type Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

TASKS_A_CORE = 4
"""Enough that no core stands idle for long at the end."""
MAX_TASK = 64
"""The most items that are lost with a worker."""


def cluster_map(address: str) -> Map:
    """Join the cluster, and give a `map` that runs on it and keeps the items' order."""
    connect(address)
    return _map


def _map(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    with needs("ray", "Running on Ray"):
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
    tasks = max(TASKS_A_CORE * cores, len(items) // MAX_TASK)
    rows = ray.data.from_items([pickle.dumps(item) for item in items], override_num_blocks=tasks)
    with redirect_stdout(sys.stderr):  # Ray prints its news of lost workers where results belong
        for row in rows.map(run).iter_rows():
            if isinstance(outcome := pickle.loads(row["outcome"]), FoveateError):
                raise outcome
            yield outcome
