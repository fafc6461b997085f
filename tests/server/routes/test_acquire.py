import numpy as np
import pytest
import skimage.data

from foveate.images.writer import encode
from foveate.targeting.templates import find

SCENE = skimage.data.astronaut()
IMAGE, EYE = encode(SCENE), encode(SCENE[85:117, 187:219])


def test_the_service_finds_what_the_library_does_and_counts_it(server):
    before = server.http.get("/v1/bandwidth").json()["total"]["pixels_read"]
    reply = server.http.post("/v1/acquire?budget=0.05", files={"template": EYE, "image": IMAGE})
    expected = find(IMAGE, EYE, 0.05)
    assert reply.json()["box"] == list(expected.box) == [187, 85, 32, 32]
    assert reply.json()["confidence"] == expected.confidence
    counted = server.http.get("/v1/bandwidth").json()["total"]["pixels_read"] - before
    assert counted == int(reply.headers["Foveate-Pixels-Read"]) == expected.pixels_read


def test_not_found_is_an_answer(server):
    reply = server.http.post("/v1/acquire", files={"image": encode(SCENE[200:]), "template": EYE})
    assert reply.status_code == 200
    assert (reply.json()["found"], reply.json()["box"]) == (False, None)


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({"image": EYE, "template": IMAGE}, 422, "larger than the scene"),
        ({"image": IMAGE, "template": encode(np.zeros((32, 32, 3), np.uint8))}, 400, "flat"),
        ({"image": IMAGE, "template": b"words"}, 400, "not an image"),
        ({"image": IMAGE}, 422, "'image' and 'template'"),
        ({"image": IMAGE, "patch": EYE}, 422, "'image' and 'template'"),
    ],
)
def test_errors_name_their_cause(server, files, status, cause):
    reply = server.http.post("/v1/acquire", files=files)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_raw_body_is_told_to_be_a_form(server):
    assert "multipart form" in server.http.post("/v1/acquire", content=IMAGE).json()["detail"]
