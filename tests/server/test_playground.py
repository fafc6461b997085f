"""The playground in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from foveate.images.writer import encode
from tests.clients.outside import program
from tests.programs import running_server
from tests.server.streaming import eventually, open_streams

FLAGS = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-gpu"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens the page. It must raise no error, and fetch from no other host."""
    faults = []
    with browser.new_context() as context:

        def visit(server, width=1280):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 800})
            page.on("pageerror", faults.append)
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("request", lambda asked: server.url in asked.url or faults.append(asked.url))
            page.goto(server.url)
            page.locator("#rate").fill("7")
            return settled(page)

        yield visit
    assert not faults


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page


def number(page, selector):
    return float(re.search(r"\d[\d.,]*", page.inner_text(selector))[0].replace(",", ""))


def is_sharp(page, x, y):
    """Whether the mosaic shows the scene itself, pixel for pixel, in a small square."""
    return page.evaluate(
        """([x, y]) => {
            const [mosaic, scene] = document.querySelectorAll("#samples, .original");
            const zoom = mosaic.width / scene.width;
            const at = (canvas, x, y) =>
                canvas.getContext("2d").getImageData(x, y, 1, 1).data.join();
            return Array.from({ length: 8 }).every((_, n) => {
                const [left, top] = [x * scene.width + n, y * scene.height + n].map(Math.floor);
                return at(mosaic, left * zoom, top * zoom) == at(scene, left, top);
            });
        }""",
        [x, y],
    )


def test_the_policy_spends_the_sliders_budget_and_the_rival_gets_as_much(visit, server):
    page = visit(server)
    assert 9 <= number(page, "#share") <= 10
    before = number(page, "#ours-score")
    page.locator("#budget").fill("30")
    assert 27 <= number(settled(page), "#share") <= 30
    assert number(page, "#ours-score") > before
    assert number(page, "#binned-note") == pytest.approx(number(page, "#reads"), rel=0.01)
    eventually(lambda: open_streams(server) == 0)


def test_a_saccadic_preset_takes_its_own_glimpses_and_can_be_steered(visit, server):
    page = visit(server)
    page.get_by_label("Preset").select_option("saccadic-7x7")
    expect(settled(page).locator("#reads")).to_contain_text("7 glimpses")
    assert number(page, "#share") == pytest.approx(28, abs=0.1)
    page.get_by_role("button", name="Steer it yourself").click()
    assert is_sharp(settled(page), 0.45, 0.45)
    assert not is_sharp(page, 0.3, 0.45)


def test_clicks_and_arrow_keys_move_the_fovea_on_a_narrow_screen(visit, server):
    page = visit(server, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    box = page.locator("#ours").bounding_box()
    page.locator(".ours .stage").click(position={"x": box["width"] / 4, "y": box["height"] / 2})
    assert is_sharp(settled(page), 0.25, 0.5)
    assert not is_sharp(page, 0.31, 0.5)
    page.locator("#views").press("ArrowRight")
    expect(page.locator("#reads")).to_contain_text("2 glimpses")
    assert is_sharp(page, 0.31, 0.5)


def test_a_dropped_image_is_shown_and_a_bad_files_name_stays_text(visit, server, photo):
    page = visit(server)
    files = page.evaluate_handle(
        """(bytes) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(bytes)], "tall.png"));
            return files;
        }""",
        list(encode(photo[:90, :50])),
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": files})
    expect(page.locator("#ours")).to_have_attribute("width", "50")
    name = "<img src=x onerror=alert(1)>.png"
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": b"words"})
    expect(page.get_by_role("alert")).to_contain_text(name)


def test_the_webcam_is_one_video_session_that_ends_with_the_page(visit, server):
    def frames():
        found = re.search(r'_count{type="advance"} (.*)', server.http.get("/metrics").text)
        return float(found[1]) if found else 0

    page = visit(server)
    before = frames()
    page.get_by_role("button", name="Webcam").click()
    eventually(lambda: frames() >= before + 3)
    expect(page.locator("#now")).not_to_have_text("0")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert open_streams(server) == 1
    page.close()
    eventually(lambda: open_streams(server) == 0)


def test_it_asks_for_the_key_when_the_server_has_one(visit):
    with running_server(FOVEATE_API_KEY="sesame") as server:
        page = visit(server)
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.get_by_label("API key").fill("sesame")
        page.get_by_role("button", name="Connect").click()
        assert 9 <= number(settled(page), "#share") <= 10
