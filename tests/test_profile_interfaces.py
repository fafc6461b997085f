"""A profile gives the same picture and the same ledger through every interface."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import foveate
from foveate import Profile
from foveate.images import read_scene
from foveate.options import Options
from foveate_client import Client
from tests import programs
from tests.server.streaming import stream

NAME = "superpixel"
FILE = Path(foveate.__file__).parent / "profiles" / f"{NAME}.toml"
INLINE = json.dumps(asdict(Profile.load(NAME)))
SOURCES = {"name": NAME, "file": FILE, "json": INLINE, "object": Profile.load(NAME)}
COUNTS = "conversions", "rows", "operations"


@pytest.fixture(scope="module")
def expected(photo):
    result = foveate.reconstruct(photo, profile=NAME)
    assert result.glimpses != foveate.reconstruct(photo).glimpses
    return result


@pytest.mark.parametrize("source", SOURCES)
def test_the_library_the_transform_and_the_python_client_agree(server, photo, expected, source):
    profile = SOURCES[source]
    with Client(server.url) as client:
        results = [
            foveate.reconstruct(photo, profile=profile),
            client.reconstruct(photo, profile=profile),
            client.reconstruct_from(foveate.Camera(photo, profile=profile), profile=profile),
        ]
        with client.session(photo, profile=profile) as session:
            results.append(session.run())
    for result in results:
        assert result.glimpses == expected.glimpses
        np.testing.assert_array_equal(result.image, expected.image)
    assert results[1].totals == expected.totals

    own_noise = Options(profile=NAME).seeded_by(photo.tobytes())  # as the transform seeds it
    np.testing.assert_array_equal(
        foveate.Foveate(profile=profile)(photo), foveate.reconstruct(photo, options=own_noise).image
    )


def test_the_transform_refuses_a_preset_that_the_camera_cannot_run():
    with pytest.raises(foveate.FoveateError, match="it can run binned"):
        foveate.Foveate(profile="multi-window")


@pytest.mark.parametrize("source", ["name", "file", "json"])
def test_the_command_agrees(tmp_path, png, expected, source):
    (tmp_path / "in.png").write_bytes(png)
    flags = "-o", "out.png", "--profile", SOURCES[source], "--json"
    done = programs.foveate("reconstruct", "in.png", *flags, cwd=tmp_path)

    np.testing.assert_array_equal(read_scene(tmp_path / "out.png"), expected.image)
    (report,) = json.loads(done.stdout)
    assert report.items() >= asdict(expected.totals).items()
    seconds = report["pixels_read"] / 62_208_000 + report["rows"] * 5e-6 + 0.01
    assert report["frame_rate"] == pytest.approx(1 / seconds)


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ("", None),
        ("--rate 31360", "10.0 frames a second, against 0.6 read whole"),
        ("--exposure 0.5", "2.0 frames a second"),
        ("--profile ideal", "19,836.7 frames a second, against 1,239.8 read whole"),
    ],
)
def test_the_command_prints_the_frame_rate_when_given_a_link(tmp_path, png, flags, printed):
    (tmp_path / "in.png").write_bytes(png)
    even = "--preset", "uniform", "--budget", 1 / 16  # 3,136 samples
    said = programs.foveate("reconstruct", "in.png", *even, *flags.split(), cwd=tmp_path).stdout
    assert printed in said if printed else said.endswith("%)\n")


@pytest.mark.parametrize("profile", [NAME, INLINE], ids=["name", "json"])
def test_rest_agrees(server, png, expected, profile):
    reply = server.http.post("/v1/reconstruct", params={"profile": profile}, content=png)
    np.testing.assert_array_equal(read_scene(reply.content), expected.image)


def test_a_request_cannot_name_a_file(server, png):
    query = {"profile": str(FILE)}
    replies = [
        server.http.post("/v1/reconstruct", params=query, content=png),
        server.http.post("/v1/glimpse", params=query, content=png),
        server.http.get("/v1/bandwidth", params=query),
    ]
    for reply in replies:
        assert (reply.status_code, "unknown profile" in reply.text) == (422, True)
    with stream(server) as socket:
        assert "unknown profile" in str(socket.ask("open", png, **query))


@pytest.mark.parametrize("profile", ["ideal", "ideal-coded"])
def test_a_clients_camera_declares_its_coding(server, photo, profile):
    with Client(server.url) as client:
        result = client.reconstruct_from(foveate.Camera(photo, profile=profile))
    np.testing.assert_array_equal(result.image, foveate.reconstruct(photo, profile=profile).image)


def test_a_servers_own_profile_holds_unless_a_request_names_one_and_usage_adds_up(
    photo, png, expected
):
    ideal = foveate.reconstruct(photo)
    with programs.running_server("--profile", FILE) as server, Client(server.url) as client:
        for query, result in [({}, expected), ({"profile": "ideal"}, ideal)]:
            reply = server.http.post("/v1/reconstruct", params=query, content=png)
            np.testing.assert_array_equal(read_scene(reply.content), result.image)
        with client.session(photo) as session:
            np.testing.assert_array_equal(session.run().image, expected.image)
        total = server.http.get("/v1/bandwidth").json()["total"]

    for name in COUNTS:
        assert getattr(session.summary, name) == getattr(expected.totals, name) > 0
        assert total[name] == 2 * getattr(expected.totals, name) + getattr(ideal.totals, name)
    parts = {
        "readout": 50e-12 * total["conversions"],
        "link": 100e-12 * total["bytes"],
        "networks": 0.3e-12 * total["operations"],
    }
    whole = {"total": sum(parts.values()), "whole_frames": 150e-12 * 3 * 224**2}
    assert total["energy"] == pytest.approx(parts | whole)
