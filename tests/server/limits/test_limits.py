import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foveate
from foveate.images import read_scene
from foveate.images.writer import encode
from tests.programs import running_server

KEY = {"Authorization": "Bearer sesame"}
HEAD = b"POST /v1/reconstruct HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n"


@pytest.fixture(scope="module")
def strict():
    flags = "--max-body 200000 --max-pixels 1000000 --max-jobs 2 --upload-timeout 1 --workers 1"
    with running_server(*flags.split(), FOVEATE_API_KEY="sesame") as running:
        yield running


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(request)
        return int(connection.recv(1000).split()[1])


def test_work_needs_the_key_and_health_does_not(strict, png):
    for path in ("/v1/reconstruct", "/v1/glimpse"):
        headers = ({}, {"Authorization": "Bearer guess"}, KEY)
        assert [strict.http.post(path, content=png, headers=h).status_code for h in headers] == [
            401,
            401,
            200,
        ]
    assert strict.http.get("/healthz").status_code == 200


def test_a_large_body_is_refused_before_it_has_all_arrived(strict):
    chunk = b"%x\r\n%s\r\n" % (200_001, bytes(200_001))
    assert status_of(strict, HEAD + b"Content-Length: 200001\r\n\r\n") == 413
    assert status_of(strict, HEAD + b"Transfer-Encoding: chunked\r\n\r\n" + chunk) == 413


def test_a_large_image_is_refused_from_its_header(strict):
    header = encode(np.zeros((1001, 1000, 3), np.uint8))[:100]
    reply = strict.http.post("/v1/reconstruct", content=header, headers=KEY)
    assert reply.status_code == 413
    assert "1001×1000" in reply.json()["detail"]


def test_a_stalled_upload_is_timed_out(strict):
    assert status_of(strict, HEAD + b"Content-Length: 100\r\n\r\nslow") == 408


def test_overload_is_shed_and_what_is_accepted_is_right(strict):
    scene = np.full((800, 800, 3), 90, np.uint8)
    file, expected = encode(scene), foveate.reconstruct(scene).image

    def post(_):
        return strict.http.post("/v1/reconstruct", content=file, headers=KEY)

    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(post, range(12)))

    assert {reply.status_code for reply in replies} == {200, 503}
    for reply in replies:
        assert reply.headers.get("Retry-After") or (read_scene(reply.content) == expected).all()
    assert post(0).status_code == 200
