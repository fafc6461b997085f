"""Work is spread over processes, and is stopped once nobody waits for it."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

import foveate
from foveate.images import read_scene
from foveate.images.writer import encode
from foveate.server.settings import Settings
from tests.programs import FOVEATE, running_server
from tests.server.gauges import held
from tests.server.raw import request, sending
from tests.server.streaming import eventually, stream

PRESETS = """
import os
from pathlib import Path

import numpy as np

import foveate
from foveate.observer.fixed_presets import EvenGaze


class Endless(EvenGaze):
    def picture(self):
        note = Path(f"{self.config.options.seed}.pid")
        Path(f"{note}.draft").write_text(str(os.getpid()))
        os.rename(f"{note}.draft", note)
        while True:
            foveate.reconstruct(np.zeros((16, 16, 3), np.uint8))


class Unreadable(foveate.FoveateError):
    def __str__(self):  # the server's own process calls this
        raise KeyError("secret")


class Garbled(EvenGaze):
    def picture(self):
        raise Unreadable


class Broken(EvenGaze):
    def picture(self):
        raise KeyError("secret")


def gaze(kind):
    def make(config):
        made = kind(config)
        made.config = config
        return made

    return make


foveate.register_preset("endless", gaze(Endless))
foveate.register_preset("broken", gaze(Broken))
foveate.register_preset("garbled", gaze(Garbled))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The servers' working folder. Endless work writes its process's id there, under its seed."""
    (folder := tmp_path_factory.mktemp("workers")).joinpath("faulty.py").write_text(PRESETS)
    return folder


@pytest.fixture(scope="module")
def pair(home):
    with running_server("--plugins", "faulty", cwd=home, WEB_CONCURRENCY="2") as server:
        yield server


@pytest.fixture
def idle(pair):
    eventually(lambda: not any(held(pair).values()))
    return pair


def worker_of(home, seed):
    eventually((note := home / f"{seed}.pid").exists)
    return int(note.read_text())


def endless(server, file, seed):
    return sending(server, request(file, f"preset=endless&seed={seed}"))


@contextmanager
def endless_stream(server, file, seed):
    with stream(server) as client:
        client.ask("open", file, preset="endless", seed=seed)
        client.ask("run", pictures="last")
        yield client


def reply_to(connection):
    """The head and the problem document."""
    head, _, body = connection.recv(4096).partition(b"\r\n\r\n")
    assert b"application/problem+json" in head
    return head, json.loads(body or connection.recv(4096))


def has_ended(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return status.strip()[:1] in (b"", b"Z")


def test_clients_that_leave_have_their_work_stopped_or_never_begun(idle, home, photo, png):
    before = idle.http.get("/v1/bandwidth").json()["total"]["frames"]
    with endless(idle, png, 1), endless(idle, png, 2):
        assert len({worker_of(home, 1), worker_of(home, 2), idle.process.pid}) == 3
        with endless(idle, png, 3):
            eventually(lambda: held(idle)["pixels_in_flight"] == 3 * 224 * 224)
        eventually(lambda: held(idle)["jobs"] == 2)
    eventually(lambda: not any(held(idle).values()))
    reply = idle.http.post("/v1/reconstruct", content=png)

    assert np.array_equal(read_scene(reply.content), foveate.reconstruct(photo).image)
    assert not (home / "3.pid").exists()
    assert idle.http.get("/v1/bandwidth").json()["total"]["frames"] == before + 1
    assert not has_ended(worker_of(home, 1))


@pytest.mark.parametrize(("seed", "last_words"), [(4, []), (5, ["stop"])])
def test_a_stream_that_leaves_has_its_step_stopped(idle, home, png, seed, last_words):
    with endless_stream(idle, png, seed) as client:
        worker_of(home, seed)
        for kind in last_words:
            client.send(kind)
        client.socket.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: not any(held(idle).values()))


def test_no_work_waits_behind_work_of_a_larger_kind(idle, home, png):
    large = encode(np.zeros((1001, 1000, 3), np.uint8))
    with endless(idle, large, 6), endless(idle, large, 7):
        assert worker_of(home, 6) != worker_of(home, 7)
        assert idle.http.post("/v1/reconstruct", content=png).is_success


@pytest.mark.parametrize("preset", ["broken", "garbled"])
def test_a_fault_in_any_process_is_a_problem_that_gives_nothing_away(idle, png, preset):
    reply = idle.http.post(f"/v1/reconstruct?preset={preset}", content=png)
    assert (reply.json()["status"], "secret" in reply.text) == (500, False)


def test_a_worker_that_is_killed_fails_only_its_own_work_and_is_replaced(idle, home, png):
    with endless_stream(idle, png, 8) as client, endless(idle, png, 9) as posted:
        os.kill(worker_of(home, 8), signal.SIGKILL)
        (error, summary), code = client.rest()
        assert (code, error["status"], summary["glimpses"]) == (1011, 500, 1)
        assert idle.http.post("/v1/reconstruct", content=png).is_success
        os.kill(worker_of(home, 9), signal.SIGKILL)
        assert "worker process ended" in reply_to(posted)[1]["detail"]
    assert idle.http.post("/v1/reconstruct", content=png).is_success


def test_work_has_a_deadline_and_workers_end_with_a_server_that_is_killed(home, png):
    flags = "--plugins", "faulty", "--work-timeout", 1, "--workers", 1
    with running_server(*flags, cwd=home) as server:
        reply = server.http.post("/v1/reconstruct?preset=endless&seed=10", content=png)
        assert (reply.status_code, "within 1 s" in reply.json()["detail"]) == (504, True)
        with endless_stream(server, png, 11) as client:
            (error, summary), code = client.rest()
        assert (code, error["status"], summary["type"]) == (1011, 504, "summary")
        server.process.kill()
    eventually(lambda: has_ended(worker_of(home, 11)))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_at_the_end_of_shutdown_clients_are_told_to_try_again(home, png, ending):
    flags = "--plugins", "faulty", "--shutdown-timeout", 1, "--workers", 1
    with (
        running_server(*flags, cwd=home) as server,
        sending(server, request(png)[:-1]) as uploading,
        endless_stream(server, png, seed := 100 + ending) as client,
        endless(server, png, 0) as waiting,
    ):
        worker = worker_of(home, seed)
        eventually(lambda: held(server)["jobs"] == 1)
        for pid in (worker, server.process.pid):  # as a terminal and systemd do
            os.kill(pid, ending)
        for head, problem in map(reply_to, (uploading, waiting)):
            assert (problem["status"], b"retry-after" in head) == (503, True)
        (error, summary), code = client.rest()
        assert (code, error["status"], summary["glimpses"]) == (1012, 503, 1)
        assert server.process.wait(30) in (0, -signal.SIGTERM)
    eventually(lambda: has_ended(worker))


def test_a_command_stops_in_the_midst_of_an_image(home, png, tmp_path):
    (image := tmp_path / "a.png").write_bytes(png)
    flags = ["--preset", "faulty:endless", "--seed", "12", "-o", tmp_path / "out.png"]
    with subprocess.Popen([*FOVEATE, "reconstruct", image, *flags], cwd=home) as process:
        try:
            worker_of(home, 12)
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == [image]


def test_the_platform_may_say_how_many_workers_but_the_operator_wins(monkeypatch):
    monkeypatch.setenv("WEB_CONCURRENCY", "37")
    assert (Settings().workers, Settings(workers=3).workers) == (37, 3)
    monkeypatch.setenv("WEB_CONCURRENCY", "auto")
    assert 1 <= Settings().workers <= os.process_cpu_count()
