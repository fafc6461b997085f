"""Where the server is, how long to wait for it, and what its failures mean."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property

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

    def dial[T](self, connect: Callable[..., T]) -> T:
        """Call websockets' `connect`, of either kind, for the stream."""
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

    def wait_after(self, error: errors.BusyError, attempt: int) -> float:
        """The seconds until the next try. With no try left, or too long a wait, the error."""
        wait = 2.0**attempt / 4 if error.retry_after is None else error.retry_after
        if attempt >= self.retries or wait > self.timeout:
            raise error
        return wait * random.uniform(1, 1.25)  # so that those refused together do not return so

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
            raise refused(answer.status_code, bytes(answer.body), *waits[:1]) from error
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
                raise errors.TooLargeError(413, error.rcvd.reason) from error
            raise errors.UnreachableError(f"the stream to {self.url} closed: {error}") from error
        except (httpx2.TransportError, WebSocketException, OSError, EOFError) as error:
            raise errors.UnreachableError(f"cannot reach {self.url}: {error}") from error


def refused(status: int, body: bytes, retry_after: str | None = None) -> errors.ServiceError:
    """The error for an HTTP reply: a problem document, or whatever a proxy sent instead."""
    try:
        detail = str(json.loads(body)["detail"])
    except ValueError, LookupError, TypeError:
        detail = body[:200].decode(errors="replace").strip() or "the request failed"
    return errors.refusal(status, detail, _seconds(retry_after or ""))


def _seconds(retry_after: str) -> float | None:
    """The header holds whole seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(math.ceil(parsedate_to_datetime(retry_after).timestamp() - time.time()), 0)
    except ValueError:
        return None
