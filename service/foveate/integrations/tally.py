"""Totals that a process shares with its workers, however they are started."""

import multiprocessing
from dataclasses import astuple
from multiprocessing.context import get_spawning_popen
from typing import Any

from foveate.ledger import Totals


class Tally:
    """A copy that is pickled for anything but a new worker starts from the totals so far."""

    def __init__(self, start: Totals = Totals()) -> None:  # noqa: B008
        # A lock made for spawning also survives a fork, but not the other way round.
        self._counts = multiprocessing.get_context("spawn").Array("q", astuple(start))

    @property
    def totals(self) -> Totals:
        return Totals(*self._counts[:])

    def add(self, added: Totals) -> None:
        with self._counts.get_lock():
            self._counts[:] = list(astuple(self.totals + added))

    def __reduce__(self) -> tuple[Any, ...]:
        if get_spawning_popen() is None:
            return Tally, (self.totals,)
        return object.__new__, (Tally,), vars(self)
