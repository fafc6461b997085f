"""A client of the foveate service, in a blocking and an asyncio form."""

from foveate_client.asynchronous import AsyncClient, AsyncSession
from foveate_client.blocking import Client, Session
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
