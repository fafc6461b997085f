"""Bounds on what the server holds at once. Past one it refuses at once, and queues nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from foveate.server.problems import BusyError


class Capacity:
    """A count with a limit. It belongs to the event loop, so it needs no lock."""

    def __init__(self, what: str, limit: int) -> None:
        self.what, self.limit = what, limit
        self.held = 0

    def check(self, amount: int = 1) -> None:
        # What other limits let in must fit on an idle server, or it would be refused for ever.
        if self.held and self.held + amount > self.limit:
            raise BusyError(f"the server is at its limit of {self.limit:,} {self.what}; try again")

    @contextmanager
    def hold(self, amount: int = 1) -> Iterator[None]:
        self.check(amount)
        self.held += amount
        try:
            yield
        finally:
            self.held -= amount
