"""Joining a Ray cluster that is already running."""

import logging
import socket
from urllib.parse import urlsplit

from foveate.errors import OptionError, needs

PATIENCE = 5
"""The seconds that a cluster's head gets to take a connection."""


def connect(address: str) -> None:
    """`address` is the head's HOST:PORT, or `auto` for the cluster that this machine is in."""
    with needs("ray", "Running on Ray"):
        import ray
    if address != "auto":
        _knock(address)
    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, ignore_reinit_error=True)


def _knock(address: str) -> None:
    """Ray itself goes on trying a wrong address for minutes."""
    try:
        head = urlsplit(f"//{address}")
        host, port = head.hostname, head.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise OptionError(f"a Ray cluster's address is HOST:PORT or auto, got {address!r}")
    try:
        socket.create_connection((host, port), PATIENCE).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from error
