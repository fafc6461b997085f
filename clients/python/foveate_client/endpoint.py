"""Where the server is, how long to wait for it, and what its failures mean."""

import json
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx2
from websockets import CloseCode
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.proxy import get_proxy
from websockets.uri import parse_uri

from foveate_client import errors


@dataclass(frozen=True)
class Endpoint:
    url: str
    api_key: str | None = field(repr=False)
    timeout: float
    retries: int

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise ValueError(f"expected a URL that starts http:// or https://, got {self.url!r}")

    @property
    def stream_url(self) -> str:
        return f"ws{self.url.removeprefix('http').rstrip('/')}/v1/stream"

    @cached_property
    def stream_proxy(self) -> str | None:
        """Looked up once, since reading the environment takes as long as a glimpse."""
        return get_proxy(parse_uri(self.stream_url))

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}

    @property
    def http_settings(self) -> dict[str, Any]:
        return {"base_url": self.url, "headers": self.headers, "timeout": self.timeout}

    def connect[T](self, connect: Callable[..., T]) -> T:
        """Open the stream with websockets' `connect`, blocking or not."""
        return connect(
            self.stream_url,
            additional_headers=self.headers,
            open_timeout=self.timeout,
            close_timeout=min(self.timeout, 1),
            proxy=self.stream_proxy,
            ping_interval=None,  # the server pings, and every wait has a timeout
            compression=None,
            max_size=None,
        )

    async def retrying[T](
        self, attempt: Callable[[], Awaitable[T]], sleep: Callable[[float], Awaitable[None]]
    ) -> T:
        """Try again while the server is busy, unless it asks for a wait beyond the timeout."""
        tried = 0
        while True:
            try:
                return await attempt()
            except errors.BusyError as error:
                wait = 2.0**tried / 4 if error.retry_after is None else error.retry_after
                if tried >= self.retries or wait > self.timeout:
                    raise
            await sleep(wait * random.uniform(1, 1.25))  # so that clients do not return together
            tried += 1

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turn the errors of httpx2 and websockets into ours."""
        try:
            yield
        except (httpx2.TimeoutException, TimeoutError) as error:
            raise errors.TimedOutError(
                f"{self.url} did not answer within {self.timeout:g} s"
            ) from error
        except InvalidStatus as error:
            answer = error.response
            waits = answer.headers.get_all("Retry-After")
            raise http_error(answer.status_code, bytes(answer.body), *waits[:1]) from error
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
                raise errors.TooLargeError(413, error.rcvd.reason) from error
            raise errors.UnreachableError(f"the stream to {self.url} closed: {error}") from error
        except (httpx2.TransportError, WebSocketException, OSError, EOFError) as error:
            raise errors.UnreachableError(f"cannot reach {self.url}: {error}") from error


def http_error(status: int, body: bytes, retry_after: str | None = None) -> errors.ServiceError:
    """The error for an HTTP reply: a problem document, or whatever a proxy sent instead."""
    try:
        detail = str(json.loads(body)["detail"])
    except ValueError, LookupError, TypeError:
        detail = body[:200].decode(errors="replace").strip() or "the request failed"
    return errors.service_error(status, detail, _seconds(retry_after or ""))


def _seconds(retry_after: str) -> float | None:
    """The header holds whole seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(math.ceil(parsedate_to_datetime(retry_after).timestamp() - time.time()), 0)
    except ValueError:
        return None
