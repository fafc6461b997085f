import io
from base64 import b64decode

import numpy as np
import pytest
import skimage.data
from PIL import Image

import foveate
from foveate import Camera, Fovea, Glimpse, Readout
from foveate.images import read_scene
from foveate.images.framing import frame
from foveate.images.writer import encode


@pytest.mark.parametrize(
    "send",
    [
        lambda png: {"content": png},
        lambda png: {
            "content": png,
            "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        },
        lambda png: {
            "content": iter([png[:99], png[99:]]),
            "headers": {"Content-Type": "text/plain"},
        },
        lambda png: {"files": {"image": ("photo.jpg", png, "image/jpeg")}},
        lambda png: {"files": {"file": (None, png)}},
    ],
    ids=["raw", "as-curl-labels-it", "chunked", "file-part", "plain-field"],
)
def test_an_upload_of_any_kind_gives_the_librarys_picture(server, photo, png, send):
    reply = server.http.post("/v1/reconstruct", **send(png))

    expected = foveate.reconstruct(photo)
    assert reply.headers["Content-Type"] == "image/png"
    assert reply.headers["Foveate-Pixels-Read"] == str(expected.pixels_read)
    np.testing.assert_array_equal(read_scene(reply.content), expected.image)


def test_the_options_reach_the_loop_and_size_frames_first(server):
    scene, query = skimage.data.coffee(), {"budget": 0.3, "preset": "uniform", "size": 96}
    reply = server.http.post("/v1/reconstruct", params=query, content=encode(scene))
    expected = foveate.reconstruct(frame(scene, 96), 0.3, "uniform")
    np.testing.assert_array_equal(read_scene(reply.content), expected.image)


@pytest.mark.parametrize(
    ("accept", "kind", "error"),
    [
        ("image/*", "image/png", 0),
        ("image/png;q=0.5, image/jpeg", "image/jpeg", 2.5),
        ("image/webp", "image/webp", 0),
        ("application/x-npy", "application/x-npy", 0),
    ],
)
def test_accept_chooses_the_format(server, photo, png, accept, kind, error):
    reply = server.http.post("/v1/reconstruct", content=png, headers={"Accept": accept})

    picture = np.load(io.BytesIO(reply.content)) if "npy" in kind else read_scene(reply.content)
    assert reply.headers["Content-Type"] == kind
    assert np.abs(picture.astype(int) - foveate.reconstruct(photo).image).mean() <= error


def test_json_holds_the_whole_result(server, photo, png):
    reply = server.http.post(
        "/v1/reconstruct", content=png, headers={"Accept": "application/json"}
    ).json()

    expected = foveate.reconstruct(photo)
    assert (
        tuple(Glimpse.from_bytes(b64decode(each)) for each in reply["glimpses"])
        == expected.glimpses
    )
    np.testing.assert_array_equal(read_scene(b64decode(reply["image"])), expected.image)


@pytest.mark.parametrize("accept", ["image/png", "image/jpeg", "image/webp"])
def test_metadata_never_reaches_the_reply(server, photo, accept):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x010E] = "a secret place"
    Image.fromarray(photo).save(file, "JPEG", exif=exif, comment="a secret place")
    reply = server.http.post(
        "/v1/reconstruct?budget=1", content=file.getvalue(), headers={"Accept": accept}
    )
    assert b"secret" not in reply.raise_for_status().content


def test_a_glimpse_is_the_cameras_samples_and_nothing_else(server, photo, png):
    expected = Camera(photo).read(Fovea(50, 60, 20).superpixels(224, 224))

    def post(accept):
        return server.http.post(
            "/v1/glimpse?x=50&y=60&radius=20", content=png, headers={"Accept": accept}
        )

    document = post("*/*").json()
    assert document["samples"] == expected.samples.tolist()
    assert Readout.from_bytes(b64decode(document["readout"])) == expected.readout
    assert Glimpse.from_bytes(post("application/octet-stream").content) == expected
    np.testing.assert_array_equal(
        np.load(io.BytesIO(post("application/x-npy").content)), expected.samples
    )


@pytest.mark.parametrize(
    ("path", "send", "status", "cause"),
    [
        ("reconstruct", lambda png: {}, 400, "empty"),
        ("reconstruct", lambda png: {"content": b"hello"}, 400, "not an image"),
        ("reconstruct", lambda png: {"content": png[:5000]}, 400, "cut short"),
        (
            "reconstruct",
            lambda png: {"files": {"image": png}, "data": {"budget": "1"}},
            422,
            "query string",
        ),
        (
            "reconstruct",
            lambda png: {
                "content": png,
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            400,
            "multipart",
        ),
        (
            "reconstruct",
            lambda png: {"content": png, "headers": {"Accept": "text/html"}},
            406,
            "image/png",
        ),
        ("reconstruct?budget=2", None, 422, "budget"),
        ("reconstruct?budget=nan", None, 422, "budget"),
        ("reconstruct?bugdet=0.2", None, 422, "unknown option 'bugdet'"),
        ("reconstruct?preset=best", None, 422, "unknown preset 'best'"),
        ("reconstruct?size=0", None, 422, "size"),
        ("glimpse?x=500", None, 422, "outside the scene"),
        ("nothing", None, 404, "Not Found"),
    ],
)
def test_bad_input_gets_a_problem_that_names_the_cause(server, png, path, send, status, cause):
    reply = server.http.post(f"/v1/{path}", **(send(png) if send else {"content": png}))

    assert (reply.status_code, reply.json()["status"]) == (status, status)
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert cause in reply.json()["detail"]


def test_openapi_describes_the_routes(server):
    route = server.http.get("/openapi.json").json()["paths"]["/v1/reconstruct"]["post"]
    schemas = {each["name"]: each["schema"] for each in route["parameters"]}
    assert {"budget", "preset", "seed", "size", "noise", "shake", "bit_depth"} <= schemas.keys()
    assert not {"models", "provider", "policy"} & schemas.keys()
    assert {"default", "uniform", "saccadic-7x7"} <= set(schemas["preset"]["enum"])
    assert "image/png" in route["responses"]["200"]["content"]


@pytest.mark.parametrize("route", ["reconstruct", "glimpse", "acquire"])
def test_a_deep_image_gets_a_warning_until_its_bit_depth_is_given(server, photo, route):
    Image.fromarray(photo[..., 0].astype(np.uint16) * 16).save(file := io.BytesIO(), "PNG")
    files = {"image": file.getvalue()}
    if route == "acquire":
        files["template"] = encode(photo[30:62, 80:112, [0, 0, 0]])

    def headers(**query):
        return (
            server.http.post(f"/v1/{route}", params=query, files=files).raise_for_status().headers
        )

    assert "bit_depth" in headers()["Foveate-Warning"]
    assert "Foveate-Warning" not in headers(bit_depth=12)
