"""A client written from docs/service.md alone, with none of our protocol code."""

import json
import time
from contextlib import contextmanager

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect


class Stream:
    def __init__(self, socket):
        self.socket = socket

    def send(self, kind, payload=None, **fields):
        header = json.dumps({"type": kind, **fields})
        self.socket.send(header if payload is None else f"{header}\n".encode() + payload)

    def receive(self):
        frame = self.socket.recv(60)
        if isinstance(frame, str):
            return json.loads(frame)
        header, payload = frame.split(b"\n", 1)
        return {**json.loads(header), "payload": payload}

    def ask(self, kind, payload=None, **fields):
        self.send(kind, payload, **fields)
        return self.receive()

    def until(self, kind):
        replies = [self.receive()]
        while replies[-1]["type"] != kind:
            replies.append(self.receive())
        return replies

    def rest(self):
        """What is still to come, and the close code."""
        replies = []
        try:
            while True:
                replies.append(self.receive())
        except ConnectionClosed as closed:
            return replies, closed.rcvd and closed.rcvd.code


@contextmanager
def stream(server, **options):
    url = f"ws://127.0.0.1:{server.port}/v1/stream"
    with connect(url, proxy=None, max_size=None, close_timeout=1, **options) as socket:
        yield Stream(socket)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)


def open_streams(server):
    return server.http.get("/v1/bandwidth").json()["open_streams"]
