"""Ending a request or a stream from outside: its client has left, or its time is up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self

from foveate.errors import FoveateError


class ClientGoneError(Exception):
    """The client has left or has stopped reading, so nothing more can be sent to it."""


class DeadlineError(FoveateError):
    """The work was not done in time."""


class Interruptible:
    """An `async with` block that `interrupt` can end. It is in `active` until its exit."""

    def __init__(self, active: set[Any]) -> None:
        self._active, self._timeout = active, asyncio.timeout(None)
        self._error: Exception | None = None

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        self._active.add(self)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._active.remove(self)
        try:
            await self._timeout.__aexit__(kind, error, traceback)
        except TimeoutError:
            raise self._error or TimeoutError from None
        finally:
            self._error = None  # or a cycle would keep the block's variables alive

    def interrupt(self, error: Exception) -> None:
        """Cancel what the block waits for, and raise `error` at its exit. The first call wins."""
        if self in self._active and not self._error:
            self._error = error
            self._timeout.reschedule(0)

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Interrupt the block if what is within this one takes longer."""

        def expire() -> None:
            self.interrupt(DeadlineError(f"the work was not done within {seconds:g} s"))

        timer = asyncio.get_running_loop().call_later(seconds, expire)
        try:
            yield
        finally:
            timer.cancel()
