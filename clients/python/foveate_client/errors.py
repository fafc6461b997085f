"""What can go wrong in a call to the service."""

import warnings
from pathlib import Path

from foveate.errors import ImageWarning


class ClientError(Exception):
    """Base of every error of a call."""


class UnreachableError(ClientError, ConnectionError):
    """The connection could not be made, or was lost."""


class TimedOutError(ClientError, TimeoutError):
    """The server did not answer in time."""


class ServiceError(ClientError):
    """The server refused. `retry_after` is the seconds that it asks a client to wait, if any."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None) -> None:
        super().__init__(status, detail, retry_after)
        self.status, self.detail, self.retry_after = status, detail, retry_after

    def __str__(self) -> str:
        return f"{self.detail} ({self.status})"


class InvalidError(ServiceError):
    """The image, an option or a message is wrong."""


class UnauthorizedError(ServiceError):
    """The API key is missing or wrong."""


class TooLargeError(ServiceError):
    """The image or the message is past one of the server's limits."""


class BusyError(ServiceError):
    """The server was full, also on the client's retries."""


_BY_STATUS: dict[int, type[ServiceError]] = {
    **dict.fromkeys((400, 406, 415, 422), InvalidError),
    **dict.fromkeys((401, 403), UnauthorizedError),
    413: TooLargeError,
    **dict.fromkeys((429, 503), BusyError),
}


def service_error(status: int, detail: str, retry_after: float | None = None) -> ServiceError:
    return _BY_STATUS.get(status, ServiceError)(status, detail, retry_after)


def warn(message: str | None) -> None:
    """Give an `ImageWarning`, if there is a message."""
    if message:
        warnings.warn(message, ImageWarning, skip_file_prefixes=(str(Path(__file__).parent),))
