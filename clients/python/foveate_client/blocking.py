"""The blocking client: the same coroutines, on a transport that never suspends them."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any, Concatenate, Self

from foveate import Glimpse, Result
from foveate.protocol.replies import Summary
from foveate_client.client import AsyncClient
from foveate_client.session import AsyncSession
from foveate_client.transports import BlockingTransport


def _finish[T](awaitable: Awaitable[T]) -> T:
    try:
        next(awaitable.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a coroutine waited on something other than its transport")


def _blocking[**P, T](
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], T]:
    @wraps(method)
    def call(self: Client | Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(self._inner, *args, **kwargs))

    return call


class _OnBlockingTransport(AsyncClient):
    _make_transport = BlockingTransport


class Client:
    """`timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries."""

    def __init__(
        self, url: str, api_key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._inner = _OnBlockingTransport(url, api_key, timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _session(self, *args: Any, **kwargs: Any) -> Iterator[Session]:
        manager = self._inner.session(*args, **kwargs)
        session = _finish(manager.__aenter__())
        try:
            yield Session(session)
        finally:
            _finish(manager.__aexit__(None, None, None))

    session: Callable[..., AbstractContextManager[Session]] = wraps(AsyncClient.session)(
        contextmanager(_session)
    )
    reconstruct = _blocking(AsyncClient.reconstruct)
    reconstruct_from = _blocking(AsyncClient.reconstruct_from)
    classify = _blocking(AsyncClient.classify)
    detect = _blocking(AsyncClient.detect)
    glimpse = _blocking(AsyncClient.glimpse)
    bandwidth = _blocking(AsyncClient.bandwidth)
    close = _blocking(AsyncClient.close)


class Session:
    """One stream, for one thread at a time. Its attributes are those of `AsyncSession`."""

    height: int
    width: int
    glimpses: tuple[Glimpse, ...]
    summary: Summary | None

    def __init__(self, inner: AsyncSession) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    advance = _blocking(AsyncSession.advance)
    look = _blocking(AsyncSession.look)
    picture = _blocking(AsyncSession.picture)
    run = _blocking(AsyncSession.run)
    track = _blocking(AsyncSession.track)
    stop = _blocking(AsyncSession.stop)
    close = _blocking(AsyncSession.close)

    def watch(self) -> Iterator[Result]:
        """Like `run`, with a better result after each glimpse."""
        _finish(self._inner._start_run("each"))
        while result := _finish(self._inner._next_result()):
            yield result
