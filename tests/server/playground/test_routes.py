"""The two routes that only the playground uses."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from foveate.images.writer import encode
from foveate.observer.presets import BUILT_IN
from foveate.profiles import NAMES
from foveate.server.playground import FILES


def test_the_offered_pairs_are_those_that_run(server, photo):
    offer, file = server.http.get("/playground/offer").json(), encode(photo[:64, :96])
    assert {preset["name"] for preset in offer["presets"]} == BUILT_IN
    assert set(offer["profiles"]) == set(NAMES)
    for preset in offer["presets"]:
        for profile in offer["profiles"]:
            query = {"preset": preset["name"], "profile": profile, "budget": preset["budget"]}
            reply = server.http.post("/v1/reconstruct", params=query, content=file)
            assert reply.is_success == (profile in preset["profiles"]), (query, reply.text)


def test_the_page_explains_every_preset_and_profile():
    explained = re.findall(r'^  "?([\w-]+)"?:', (FILES / "words.js").read_text("utf-8"), re.M)
    assert {*BUILT_IN, *NAMES} <= set(explained)


@pytest.mark.parametrize(("size", "shown"), [((3200, 40), (1600, 20)), ((1, 5000), (1, 1600))])
def test_a_large_scene_is_shrunk_and_no_read_is_counted(server, size, shown):
    before = server.http.get("/v1/bandwidth").json()["total"]["pixels_read"]
    file = encode(np.zeros((*size[::-1], 3), np.uint8))
    reply = server.http.post("/playground/scene", content=file)
    assert Image.open(io.BytesIO(reply.content)).size == shown
    assert reply.headers["Foveate-Original-Size"] == "{}x{}".format(*size)
    assert server.http.get("/v1/bandwidth").json()["total"]["pixels_read"] == before
