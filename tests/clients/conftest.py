import asyncio
import inspect
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from foveate_client import AsyncClient, Client
from tests.programs import running_server


@pytest.fixture(scope="package")
def guarded():
    """A server with an API key, room for one stream, and a small limit on messages."""
    limits = ("--max-streams", 1, "--max-body", 200_000)
    with running_server(*limits, FOVEATE_API_KEY="open/sesame?") as server:
        yield server


@pytest.fixture
def silent():
    """The URL of a port that takes connections and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def gateway(server):
    """A proxy before the real server's ledger, which first refuses once for each of its `waits`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if proxy.waits:
                self.send_response(503)
                self.send_header("Retry-After", proxy.waits.pop(0))
                body = b"<h1>Busy</h1>"
            else:
                self.send_response(200)
                body = json.dumps(server.http.get(self.path).json()).encode()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.waits, proxy.url = [], f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


class Awaited:
    """An async object behind the blocking interface, so that one test serves both clients."""

    def __init__(self, inner, runner):
        self._inner, self._runner = inner, runner

    def __getattr__(self, name):
        found = getattr(self._inner, name)
        return (lambda *a, **k: self._wait(found(*a, **k))) if callable(found) else found

    def _wait(self, outcome):
        if inspect.isasyncgen(outcome):
            return iter(lambda: self._wait(anext(outcome, None)), None)
        if hasattr(outcome, "__aenter__"):
            return self._entered(outcome)

        async def awaited():
            return await outcome

        return self._runner.run(awaited())

    @contextmanager
    def _entered(self, manager):
        session = self._wait(manager.__aenter__())
        try:
            yield Awaited(session, self._runner)
        finally:
            self._wait(manager.__aexit__(None, None, None))


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    made = []
    with asyncio.Runner() as runner:

        def connect(*arguments, **options):
            if request.param == "blocking":
                made.append(Client(*arguments, **options))
            else:
                made.append(Awaited(AsyncClient(*arguments, **options), runner))
            return made[-1]

        yield connect
        for client in made:
            client.close()


@pytest.fixture
def client(connect, server):
    return connect(server.url)
