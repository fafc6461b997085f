import shutil
import socket
import struct
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

import foveate
import foveate_weights
from foveate.images import read_scene
from foveate.images.writer import encode
from tests.programs import running_server
from tests.server.streaming import eventually, open_streams, stream


@pytest.fixture(scope="module")
def tight():
    """A server with little room and little timeout."""
    limits = "--max-streams 2 --max-stream-pixels 90000 --max-body 300000 --idle-timeout 1"
    with running_server(*limits.split()) as server:
        yield server


@pytest.fixture
def empty(tight):
    eventually(lambda: open_streams(tight) == 0)
    return tight


def test_the_client_steers_and_gets_a_summary(server, photo, png):
    with stream(server, subprotocols=["foveate.v1"]) as client:
        assert client.socket.subprotocol == "foveate.v1"
        assert not client.socket.protocol.extensions
        assert client.ask("open", png)["allowance"] == 5017
        told = [client.ask("look", fovea={"x": 60, "y": 100}), client.ask("look")]
        drawn = foveate.Glimpse.from_bytes(told[0]["payload"]).draw()
        assert np.array_equal(drawn[96:104, 56:64], photo[96:104, 56:64])
        assert read_scene(client.ask("show")["payload"]).shape == photo.shape
        client.send("close")
        (summary,), code = client.rest()
    assert code == 1000
    assert (summary["frames"], summary["glimpses"], summary["scene_pixels"]) == (1, 2, 224 * 224)
    assert summary["pixels_read"] == sum(glimpse["pixels_read"] for glimpse in told)


def test_a_paced_session_is_never_ahead_of_its_link(server, png):
    with stream(server) as client:
        client.ask("open", png, rate=20_000, exposure=0.01)
        client.send("run", pictures="none")
        *glimpses, _ = client.until("done")
        summary = client.ask("close")
    expected = summary["pixels_read"] / 20_000 + 0.01 * len(glimpses)
    assert summary["sensor"]["seconds"] == pytest.approx(expected)
    assert sum(glimpse["sensor_seconds"] for glimpse in glimpses) == pytest.approx(expected)
    assert summary["wall"]["seconds"] > expected - 0.002  # the loop's clock counts milliseconds


def test_an_exposure_alone_paces(server, png):
    with stream(server) as client:
        client.ask("open", png, preset="uniform", exposure=0.5)
        client.ask("look")
        assert client.ask("close")["wall"]["seconds"] > 0.498


def test_the_client_stops_a_run(server, png):
    with stream(server) as client:
        allowance = client.ask("open", png, rate=2000)["allowance"]
        client.send("run")
        client.send("stop")
        assert client.until("done")[-1]["reason"] == "stopped"
        assert 0 < client.ask("close")["pixels_read"] < allowance / 2


def test_a_refused_request_leaves_the_session_as_it_was(server, photo, png):
    with stream(server) as client:
        refused = [client.ask("open", b"no image")]
        client.ask("open", png)
        refused.append(client.ask("look", fovea={"x": 500, "y": 0}))
        refused.append(client.ask("advance", encode(photo[:50])))
        client.send("run", pictures="last")
        picture = client.until("picture")[-1]
    assert [(r["status"], r["fatal"]) for r in refused] == [
        (400, False),
        (422, False),
        (422, False),
    ]
    assert "outside the scene" in refused[1]["detail"]
    assert np.array_equal(read_scene(picture["payload"]), foveate.reconstruct(photo).image)


@pytest.mark.parametrize(
    ("frame", "named"), [("{", "not JSON"), (b"", "not JSON"), ('{"type":"samples"}', "payload")]
)
def test_a_malformed_message_ends_its_own_session_alone(server, png, frame, named):
    with stream(server) as bystander, stream(server) as client:
        bystander.ask("open", png)
        client.ask("open", png)
        client.socket.send(frame)
        (error, summary), code = client.rest()
        assert (code, error["fatal"], summary["type"]) == (1008, True, "summary")
        assert named in error["detail"]
        assert bystander.ask("look")["type"] == "glimpse"


def test_a_message_may_be_larger_than_a_mebibyte(server):
    noise = np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8)
    with stream(server) as client:
        assert client.ask("open", encode(noise))["height"] == 700


@pytest.mark.parametrize("length", [300_001, 20_000_000])
def test_an_oversized_message_is_named(empty, length):
    with stream(empty) as client:
        with suppress(ConnectionClosed):
            client.socket.send(bytes(length))
        assert client.rest() == ([], 1009)
        assert "300000" in client.socket.close_reason


def test_a_stream_past_the_limit_is_told_to_try_again(empty):
    with stream(empty), stream(empty), stream(empty) as third:
        (error,), code = third.rest()
    assert (code, error["status"], error["retry_after"]) == (1013, 503, 1)


def test_scenes_past_the_limit_are_refused_until_there_is_room(empty, png):
    with stream(empty) as first, stream(empty) as second:
        first.ask("open", png)
        assert "pixels in open streams" in second.ask("open", height=224, width=224)["detail"]
        assert second.rest() == ([], 1013)
        first.ask("close")
    with stream(empty) as third:
        assert third.ask("open", png)["type"] == "ready"


def test_a_saccadic_stream_is_charged_for_a_convlstms_state(tmp_path):
    shutil.copy(foveate_weights.FOLDER / "saccadic-convlstm.onnx", tmp_path)
    with (
        running_server("--max-stream-pixels", 90000, "--models", tmp_path) as server,
        stream(server) as first,
        stream(server) as second,
    ):
        first.ask("open", height=96, width=96, preset="saccadic-4x4")
        assert "pixels in open streams" in second.ask("open", height=96, width=96)["detail"]


def test_an_idle_stream_is_closed_with_its_summary(empty, png):
    with stream(empty) as client:
        client.ask("open", png)
        (error, summary), code = client.rest()
    assert (code, error["status"], summary["type"]) == (1001, 408, "summary")


def test_pings_and_pongs_do_not_keep_an_idle_stream_open(empty):
    with stream(empty, ping_interval=0.1) as client:
        assert client.rest()[1] == 1001


def test_a_message_is_not_idle_while_it_arrives_but_is_once_it_stalls(empty, png):
    message = b'{"type": "open"}\n' + png
    frame = struct.pack(">BBQ4x", 0x82, 0xFF, len(message)) + message
    with stream(empty) as client:
        for piece in np.array_split(np.frombuffer(frame, np.uint8), 15):
            client.socket.socket.sendall(piece)
            time.sleep(0.15)
        assert client.receive()["type"] == "ready"
        client.socket.socket.sendall(frame[:100])
        assert client.rest()[1] == 1001


def test_only_the_idle_timeout_ends_a_stream_whose_client_answers_no_ping(png):
    code = (  # pings come, and would be overdue, 2,000 times sooner
        "import functools, uvicorn, foveate.cli.main as m; uvicorn.Config = functools.partial("
        "uvicorn.Config, ws_ping_interval=0.01, ws_ping_timeout=0.01); m.main()"
    )
    with running_server(command=(sys.executable, "-c", code)) as server, stream(server) as client:
        client.ask("open", png, preset="uniform", exposure=0.2)
        for _ in range(4):  # the server reads nothing more, so no pong, until it comes to these
            client.send("look", fovea={"x": 9, "y": 9})
            client.send("advance", png)
        assert [client.receive()["type"] for _ in range(8)] == ["glimpse", "ready"] * 4


def test_behind_paced_looks_a_ping_is_answered_and_a_departure_is_noticed(empty, png):
    with stream(empty) as client:
        client.ask("open", png, preset="uniform", exposure=29)
        for _ in range(5):
            client.send("look", fovea={"x": 9, "y": 9})
            assert client.socket.ping().wait(20)
        client.socket.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: open_streams(empty) == 0, seconds=20)


def test_a_client_that_vanishes_during_a_long_glimpse_leaves_nothing(server, png):
    with stream(server) as client:
        client.ask("open", png, rate=27.5)
        client.send("run")
        client.socket.socket.shutdown(socket.SHUT_RDWR)
        eventually(lambda: open_streams(server) == 0)


def test_a_client_that_never_reads_is_cut_off(empty, png):
    with stream(empty, max_queue=1, ping_interval=None) as client:
        client.ask("open", png, preset="uniform", format="npy")
        for _ in range(400):
            client.send("show")
        eventually(lambda: open_streams(empty) == 0)
        replies, code = client.rest()
    assert code is None
    assert len(replies) < 400


def test_at_shutdown_a_run_finishes_and_every_session_gets_its_summary(png):
    with running_server() as server, stream(server) as idle, stream(server) as running:
        idle.ask("open", png)
        running.ask("open", png, rate=10_000)
        running.ask("run", pictures="none")
        server.process.terminate()
        (*_, done, error, summary), code = running.rest()
        assert (done["reason"], error["status"], code) == ("spent", 503, 1012)
        assert summary["share"] > 0.09
        (_, summary), code = idle.rest()
        assert (summary["type"], code) == ("summary", 1012)
