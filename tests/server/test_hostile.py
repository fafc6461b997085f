"""Requests that are within the limit on bytes, but are built to cost or to confuse."""

import gzip
import json
import socket
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus

from foveate.images import read_scene
from tests.images.samples import GOOD, saved
from tests.programs import running_server
from tests.server.streaming import stream

INFER = "/v2/models/foveate/infer"
PIXEL = {
    "inputs": [{"name": "image", "datatype": "UINT8", "shape": [1, 1, 1, 3], "data": [1, 2, 3]}]
}
SMALL = GOOD["33x3"].file


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz HTTP/1.1\r\nCookie: ",
        b"GET /healthz?",
        b"POST /v1/reconstruct HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ",
    ],
)
def test_a_head_without_end_is_refused_as_it_arrives(server, start):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(start)
        with pytest.raises(ConnectionError):
            connection.sendall(b"a" * 100_000_000)


def test_a_long_head_is_told_the_limit(server):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(65_537, b"a"))
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 431")
    assert "65,536 bytes" in json.loads(body)["detail"]


@pytest.mark.parametrize(("length", "status"), [(65_000, 200), (66_000, 431), (100_000, 431)])
@pytest.mark.parametrize("count", [1, 100])
def test_a_head_that_arrives_whole_is_held_to_the_same_limit(server, length, count, status):
    line = b"Cookie: ".ljust(length // count - 2, b"a") + b"\r\n"
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n%s\r\n" % (count * line))
        assert int(connection.recv(100).split()[1]) == status


def test_a_streams_handshake_is_held_to_it_too(server):
    cookie = {"Cookie": "a" * 100_000}
    with pytest.raises(InvalidStatus, match="431"), stream(server, additional_headers=cookie):
        pass


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"inputs":' + b"[" * 100_000, 400, "recursion"),
        (b"[" * 1_000_001, 413, "nests"),
        (PIXEL | {"parameters": dict.fromkeys(range(20_000), 1)}, 413, "fields"),
        (PIXEL | {"parameters": {"a" * 100_000: 1}}, 422, "unknown option"),
        (PIXEL | {"parameters": {"preset": "a" * 100_000}}, 422, "unknown preset"),
        (PIXEL | {"parameters": {"budget": 10**400}}, 422, "budget"),
        (PIXEL | {"id": "\ud800"}, 400, "not JSON"),
        ({"inputs": [PIXEL["inputs"][0] | {"shape": [2**31 - 1] * 8}]}, 400, "got 3"),
        ({"inputs": [PIXEL["inputs"][0] | {"shape": [2**64, 0, -1]}]}, 400, "shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_gets_a_short_refusal(server, body, status, cause):
    reply = server.http.post(INFER, content=body if isinstance(body, bytes) else json.dumps(body))
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    assert len(reply.content) < 1000


@pytest.fixture(scope="module")
def modest():
    """A server for tiny images, without the HEIC extra."""
    code = "import sys; sys.modules['pillow_heif'] = None; import foveate.cli.main as m; m.main()"
    with running_server("--max-pixels", 100, command=(sys.executable, "-c", code)) as running:
        yield running


def test_heic_without_its_extra_is_an_unsupported_media_type(modest):
    reply = modest.http.post("/v1/reconstruct", content=GOOD["HEIF"].file)
    assert reply.status_code == 415
    assert "JPEG or PNG" in reply.json()["detail"]


def test_size_cannot_enlarge_a_scene_past_the_limit_on_pixels(modest):
    with stream(modest) as line:
        for size, status in ((11, 413), (10, 200)):
            rest = modest.http.post("/v1/reconstruct", params={"size": size}, content=SMALL)
            tensors = modest.http.post(INFER, json=PIXEL | {"parameters": {"size": size}})
            opened = line.ask("open", SMALL, size=size).get("status", 200)
            assert (rest.status_code, tensors.status_code, opened) == (status,) * 3


def test_a_compressed_body_is_never_inflated(server):
    headers = {"Content-Encoding": "gzip"}
    reply = server.http.post("/v1/reconstruct", content=gzip.compress(SMALL), headers=headers)
    assert reply.status_code == 415


def test_streams_decline_compression(server):
    with stream(server, compression="deflate") as line:
        assert "Sec-WebSocket-Extensions" not in line.socket.response.headers


def test_a_plain_form_field_may_be_over_a_mebibyte(server):
    scene = np.full((600, 600, 3), 7, np.uint8)
    reply = server.http.post("/v1/reconstruct?budget=1", files={"a": (None, saved(scene, "BMP"))})
    np.testing.assert_array_equal(read_scene(reply.content), scene)


@pytest.mark.parametrize("pixel", ["é!".encode(), "é!!".encode("latin-1")], ids=["utf-8", "not"])
def test_a_plain_form_field_keeps_its_bytes(server, pixel):
    files = {"image": (None, b"P6 1 1 255 " + pixel)}
    reply = server.http.post("/v1/reconstruct?budget=1", files=files)
    assert read_scene(reply.content).tobytes() == pixel


FORM = (
    b'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n%s\r\n--b--\r\n' % SMALL
)
HEADERS = st.text("abq=;,/*\"' .01%", max_size=20).map(str.strip)


@settings(max_examples=100)
@given(st.integers(-20, 80), st.binary(max_size=4), st.integers(0, 4), HEADERS, HEADERS)
def test_a_damaged_form_or_header_is_the_clients_fault(server, at, patch, cut, kind, accept):
    headers = {"Content-Type": f"multipart/form-data; boundary=b;{kind}", "Accept": f"*/*;{accept}"}
    body = FORM[:at] + patch + FORM[at:][cut:]
    assert server.http.post("/v1/reconstruct", content=body, headers=headers).status_code < 500
