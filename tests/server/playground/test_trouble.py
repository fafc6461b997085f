"""The playground in a real Chromium, with a key, a model, and things that go away."""

import re
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from foveate.images.writer import encode
from tests.integrations import networks
from tests.programs import running_server
from tests.server.playground.visitor import click_at, numbers, press, saved, settled, slide, upload
from tests.server.streaming import eventually, open_streams, stream
from tests.tasks.squares import find_red, scene_with

KEY = {"Authorization": "Bearer sesame"}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A server with a key, a classifier, a detector, a camera of its own, and tight limits."""
    folder = tmp_path_factory.mktemp("strict")
    (folder / "classes.txt").write_text("red\n<b>green</b>\nblue\n")
    (folder / "camera.toml").write_text("bit_depth = 12\n")
    with running_server(
        *("--classifier", networks.colours(folder / "colours.onnx")),
        *("--classes", folder / "classes.txt", "--profile", folder / "camera.toml"),
        *("--detector", "tests.tasks.squares:find_red"),
        *("--max-streams", 1, "--idle-timeout", 2),
        FOVEATE_API_KEY="sesame",
    ) as server:
        server.http.headers.update(KEY)
        yield server


@contextmanager
def only_stream_taken(server, image):
    """Another client holds the stream, and keeps it from going idle."""
    with stream(server, additional_headers=KEY) as other:
        assert other.ask("open", image, preset="uniform")["type"] == "ready"

        def keep_asking():
            while not done.wait(0.2):
                other.ask("show")

        done, asking = threading.Event(), threading.Thread(target=keep_asking)
        asking.start()
        try:
            yield
        finally:
            done.set()
            asking.join()


def unlocked(page, key="sesame"):
    page.get_by_label("API key").fill(key)
    press(page, "Connect")
    return settled(page)


def test_no_key_and_a_wrong_key_are_told_apart_and_the_right_one_gets_the_models(visit, strict):
    page = visit(strict)
    expect(page.get_by_role("alert")).to_have_text("This server needs its API key.")
    expect(unlocked(page, "barley").get_by_role("alert")).to_contain_text("refused that API key")
    expect(unlocked(page).get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Profile")).to_have_value("own")
    upload(page, encode(scene_with([(24, 16, 48, 40)], 64, 96)))
    for pane in ("scene", "ours", "binned"):
        expect(page.locator(f"#{pane} .opinion")).to_contain_text("<b>green</b>")
        expect(page.locator(f"#{pane} .found")).to_have_count(1)
    expect(page.locator("#model-reason")).to_contain_text(re.compile("both pictures.*1 again"))
    [(left, top, right, bottom)] = find_red(saved(page, "Foveated"))
    outline = re.findall(r"[\d.]+", page.get_attribute("#ours .found", "style"))
    shares = np.array([left, top, right - left, bottom - top]) / [96, 64, 96, 64]
    assert np.array(outline, float) == pytest.approx(100 * shares, abs=0.01)


def test_steering_outlasts_an_idle_session_and_a_busy_server(visit, strict, scene):
    page = unlocked(visit(strict))
    slide(page, "Budget", -0.3)
    press(page, "Steer it yourself")
    click_at(settled(page), 0.1, 0.1)
    before = saved(settled(page), "What was read")
    eventually(lambda: open_streams(strict) == 0)

    with only_stream_taken(strict, encode(scene)):
        click_at(page, 0.9, 0.9)
        expect(page.get_by_role("alert")).to_contain_text("busy")
    assert numbers(settled(page), "#samples .note")[1] == 3
    expect(page.get_by_role("alert")).to_be_hidden()
    corner = np.s_[:100, :100]
    assert np.array_equal(saved(page, "What was read")[corner], before[corner])


def test_it_goes_on_by_itself_once_the_server_can_be_reached_again(visit, server):
    page = visit(server)
    page.context.set_offline(True)
    slide(page, "Budget", -0.7)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    assert 18 <= numbers(settled(page), "#share")[0] <= 20
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_webcam_is_one_video_session_and_leaves_its_last_frame(visit, server):
    def frames():
        found = re.search(r'_count{type="advance"} (.*)', server.http.get("/metrics").text)
        return float(found[1]) if found else 0

    page, before = visit(server), frames()
    page.evaluate(
        """() => {
            const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
            navigator.mediaDevices.getUserMedia = async (of) => (window.webcam = await open(of));
        }"""
    )
    press(page, "Webcam")
    eventually(lambda: frames() >= before + 2)
    eventually(lambda: open_streams(server) == 1)
    page.evaluate("webcam.getTracks()[0].stop()")
    expect(page.locator("#scene .note")).to_contain_text("The webcam has stopped")
    assert saved(settled(page), "Foveated").mean() > 20
    eventually(lambda: open_streams(server) == 0)

    press(page, "Webcam")
    expect(page.locator("#ours .stage .score")).to_contain_text("PSNR")
    press(page, "Stop webcam")
    page.wait_for_function("() => !webcam.active")

    page.evaluate(
        "() => { navigator.mediaDevices.getUserMedia = () => Promise.reject(Error('No')) }"
    )
    press(page, "Webcam")
    expect(page.get_by_role("alert")).to_have_text("The webcam did not start: No")
    press(page, "Stop webcam")
    expect(page.get_by_role("alert")).to_be_hidden()
