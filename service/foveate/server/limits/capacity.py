"""Limits on what the server holds at once. Past one it refuses, and queues nothing."""

from dataclasses import dataclass
from typing import Self

from foveate.errors import FoveateError
from foveate.server.settings import Settings


class BusyError(FoveateError):
    """The server holds as much work as it may."""


class ShutdownError(BusyError):
    def __init__(self) -> None:
        super().__init__("the server is shutting down")


@dataclass
class Capacity:
    """A count with a limit. It belongs to the event loop, so it needs no lock."""

    what: str
    limit: int
    held: int = 0

    def check(self, amount: int = 1, own: int = 0) -> None:
        """Raise `BusyError` unless `amount` more fits. `own` is what the caller holds already."""
        # A sole holder may pass the limit, or a large request would be refused for ever.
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
        """Count what is held already, even if it is past the limit."""
        self.capacity.held += amount - self.amount
        self.amount = amount

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.set(0)


class Limits:
    """One server's capacities. Each is also a Prometheus gauge of the same name."""

    def __init__(self, settings: Settings) -> None:
        self.jobs = Capacity("requests at work", settings.max_jobs)
        self.bytes_in_flight = Capacity("bytes in flight", settings.max_bytes_in_flight)
        self.pixels_in_flight = Capacity("pixels in flight", settings.max_pixels_in_flight)
        self.open_streams = Capacity("open streams", settings.max_streams)
        self.stream_pixels = Capacity("pixels in open streams", settings.max_stream_pixels)
