"""Running the real command and the real server, as a user would."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2

FOVEATE = (sys.executable, "-m", "foveate")


def foveate(*arguments, cwd=None, **variables):
    """Run the command to its end. It must never show a traceback."""
    done = subprocess.run(
        [*FOVEATE, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, "COLUMNS": "200", **variables},
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    port: int
    http: httpx2.Client

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def running_server(*flags, command=FOVEATE, cwd=None, **variables):
    """`foveate serve` on a free loopback port, once it answers."""
    port = free_port()
    arguments = [*command, "serve", "--port", str(port), *map(str, flags)]
    with (
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
        subprocess.Popen(arguments, cwd=cwd, env={**os.environ, **variables}) as process,
    ):
        try:
            _await_health(http, process)
            yield Server(process, port, http)
        finally:
            process.terminate()


def _await_health(http, process):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return http.get("/healthz").raise_for_status()
        except httpx2.TransportError:
            time.sleep(0.02)
    raise RuntimeError("the server did not start")
