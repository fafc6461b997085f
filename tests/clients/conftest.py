import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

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
