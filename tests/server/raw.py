"""HTTP on a bare socket, for clients that stall or hang up."""

import socket
from contextlib import contextmanager


@contextmanager
def sending(server, data):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(data)
        yield connection


def request(body, query="", accept="image/png"):
    head = f"POST /v1/reconstruct?{query} HTTP/1.1\r\nHost: localhost\r\nAccept: {accept}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
