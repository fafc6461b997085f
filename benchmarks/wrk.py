"""Driving a server of ours with wrk, which needs little processor time itself."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import foveate
from foveate.images import read_scene
from tests.programs import Server

SCRIPT = Path(__file__).with_suffix(".lua")


class Replies(NamedTuple):
    """`right` counts the library's picture, `shed` counts 503s, and `wrong` all else."""

    seconds: float
    right: int
    shed: int
    wrong: int


def flood(server: Server, file: bytes, connections: int, seconds: int, rest: float = 0) -> Replies:
    """Post `file` on each of `connections`, with about `rest` seconds between its requests."""
    reply = server.http.post("/v1/reconstruct", content=file).raise_for_status().content
    np.testing.assert_array_equal(read_scene(reply), foveate.reconstruct(file).image)
    with tempfile.TemporaryDirectory() as folder:
        (sent := Path(folder, "sent")).write_bytes(file)
        (expected := Path(folder, "expected")).write_bytes(reply)
        flags = f"-t 1 -c {connections} -d {seconds} --timeout 60".split()
        line = ["wrk", *flags, "-s", SCRIPT, f"{server.url}/v1/reconstruct", "--"]
        report = subprocess.check_output([*line, sent, expected, str(1000 * rest)])
    return Replies(**json.loads(report.splitlines()[-1]))
