"""A client of the foveate service, in a blocking and an asyncio form."""

from foveate_client.blocking import Client, Session
from foveate_client.client import AsyncClient
from foveate_client.errors import (
    BusyError,
    ClientError,
    InvalidError,
    ServiceError,
    TimedOutError,
    TooLargeError,
    UnauthorizedError,
    UnreachableError,
)
from foveate_client.session import AsyncSession

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "BusyError",
    "Client",
    "ClientError",
    "InvalidError",
    "ServiceError",
    "Session",
    "TimedOutError",
    "TooLargeError",
    "UnauthorizedError",
    "UnreachableError",
]
