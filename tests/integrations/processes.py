"""Programs that take a while to start."""

import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest


@contextmanager
def running(command, variables=None, cwd=None):
    with subprocess.Popen(command, env=variables, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.terminate()


def answer(http, url, process, condition=bool):
    """The JSON at the URL, once the process serves it and it meets the condition."""
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.HTTPError):
            if condition(document := http.get(url).raise_for_status().json()):
                return document
        time.sleep(0.3)
    pytest.fail(f"{url} never gave the answer")
