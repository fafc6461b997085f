"""What the server holds for its clients, and that it lets go."""

import random
import shutil
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

import foveate
import foveate_weights
from foveate.images import read_scene
from foveate.images.writer import encode
from tests.programs import running_server
from tests.server.gauges import held
from tests.server.raw import request, sending
from tests.server.streaming import eventually, stream

LIMIT = 1_000_000
GREY = encode(np.full((2000, 2000, 3), 90, np.uint8))
"""A small file, whose reply as an array is more than the kernel's buffers take."""


@pytest.fixture(scope="module")
def small():
    with running_server("--max-bytes-in-flight", LIMIT) as server:
        yield server


@pytest.fixture
def idle(small):
    eventually(lambda: not any(held(small).values()))
    return small


def start_message(client, length):
    """Send so many bytes of a binary frame that says it is twice as long."""
    client.socket.socket.sendall(struct.pack(">BBQ4x", 0x82, 0xFF, 2 * length) + bytes(length))


def test_a_message_counts_as_it_arrives_and_no_longer_than_its_stream_lasts(idle, png):
    with stream(idle) as bystander, stream(idle) as hog:
        bystander.ask("open", png)
        start_message(hog, LIMIT)
        eventually(lambda: held(idle)["bytes_in_flight"] >= LIMIT)
        assert idle.http.post("/v1/reconstruct", content=png).status_code == 503
        with sending(idle, request(png)[: -len(png)]) as unsent:
            assert unsent.recv(12) == b"HTTP/1.1 503"
        assert bystander.ask("look")["type"] == "glimpse"
        with stream(idle) as late:
            with suppress(ConnectionClosed):
                late.send("open", bytes(5_000_000))
            (error,), code = late.rest()
        assert (code, error["status"], error["retry_after"]) == (1013, 503, 1)
        assert "bytes in flight" in error["detail"]
        hog.socket.socket.shutdown(socket.SHUT_RDWR)
        eventually(lambda: held(idle)["bytes_in_flight"] == 0)
        assert bystander.ask("advance", png)["type"] == "ready"


def test_messages_that_wait_their_turn_count(idle, png):
    with stream(idle) as client:
        client.ask("open", png, rate=500)
        client.send("look")
        for _ in range(2):
            client.send("advance", png)
        eventually(lambda: held(idle)["bytes_in_flight"] > 2 * len(png))
        client.until("ready")
        client.until("ready")
        eventually(lambda: held(idle)["bytes_in_flight"] == 0)


def test_alone_a_message_may_pass_the_limit(idle):
    noise = np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8)
    with stream(idle) as client:
        assert client.ask("open", encode(noise))["type"] == "ready"


def test_clients_that_send_nothing_or_read_nothing_are_counted_and_cut_off():
    with (
        running_server("--idle-timeout", 0.5) as server,
        sending(server, b"") as silent,
        sending(server, request(GREY, "budget=1", "application/x-npy")),
    ):
        eventually(lambda: held(server)["bytes_in_flight"] > 1_000_000)
        eventually(lambda: held(server)["bytes_in_flight"] == 0)
        assert silent.recv(1) == b""


def test_streams_and_requests_that_are_cut_anywhere_leave_nothing(idle, png):
    def cut(seed):
        draw = random.Random(seed)
        with sending(idle, request(png)[: draw.choice([20, 5000, None])]), stream(idle) as client:
            steps = [
                lambda: client.send("open", png, rate=draw.choice([None, 3000])),
                client.receive,
                lambda: client.send("run"),
                client.receive,
                lambda: start_message(client, 1000),
            ]
            with suppress(ConnectionClosed, OSError):
                for step in steps[: draw.randint(0, len(steps))]:
                    step()
                client.socket.socket.shutdown(socket.SHUT_RDWR)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cut, range(24)))
    eventually(lambda: not any(held(idle).values()))


def test_sigterm_finishes_uploads_work_and_replies(photo, png):
    with (
        running_server() as server,
        sending(server, request(png)[:-1]) as uploading,
        sending(server, request(GREY, "budget=1", "application/x-npy")) as downloading,
    ):
        eventually(lambda: held(server)["bytes_in_flight"] > 1_000_000)
        with sending(server, request(GREY)) as working:
            eventually(lambda: held(server)["pixels_in_flight"])
            server.process.terminate()
            pictures = [working.makefile("rb").read()]
        uploading.sendall(png[-1:])
        pictures.append(uploading.makefile("rb").read())
        array = downloading.makefile("rb").read()
        server.process.wait(30)

    large, small = (read_scene(reply.partition(b"\r\n\r\n")[2]) for reply in pictures)
    assert large.shape == (2000, 2000, 3)
    assert np.array_equal(small, foveate.reconstruct(photo).image)
    assert array.endswith(bytes([90]) * 12_000_000)


def test_a_huge_glimpse_is_not_sent_as_json(idle):
    reply = idle.http.post("/v1/glimpse?budget=1", content=GREY)
    assert reply.status_code == 413
    assert "application/x-npy" in reply.json()["detail"]


def test_a_small_request_overtakes_a_slow_presets_megapixel(png, tmp_path):
    shutil.copy(foveate_weights.FOLDER / "saccadic-convlstm.onnx", tmp_path)
    slow = request(encode(np.full((900, 900, 3), 90, np.uint8)), "preset=saccadic-4x4")
    with running_server("--workers", 1, "--models", tmp_path) as server, sending(server, slow):
        eventually(lambda: held(server)["pixels_in_flight"])
        assert server.http.post("/v1/reconstruct", content=png).is_success
        assert held(server)["pixels_in_flight"] == 900 * 900
