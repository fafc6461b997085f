"""Bounds on what the server holds at once. Past one it refuses at once, and queues nothing."""

from dataclasses import dataclass
from typing import Self

from foveate.server.problems import BusyError


@dataclass
class Capacity:
    """A count with a limit. It belongs to the event loop, so it needs no lock."""

    what: str
    limit: int
    held: int = 0

    def check(self, amount: int = 1, own: int = 0) -> None:
        """Refuse `amount` more to someone who already holds `own`, unless there is room."""
        # What other limits let in must fit on an idle server, or it would be refused for ever.
        if self.held > own and self.held + amount > self.limit:
            raise BusyError(f"the server is at its limit of {self.limit:,} {self.what}; try again")

    def hold(self, amount: int = 1) -> Claim:
        claim = Claim(self)
        claim.grow(amount)
        return claim


@dataclass
class Claim:
    """One holder's part of a capacity. As a context manager, it is given back at the exit."""

    capacity: Capacity
    amount: int = 0

    def grow(self, more: int) -> None:
        self.capacity.check(more, self.amount)
        self.set(self.amount + more)

    def set(self, amount: int) -> None:
        """Count what is held already, whether or not there is room for it."""
        self.capacity.held += amount - self.amount
        self.amount = amount

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.set(0)
