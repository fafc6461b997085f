import pytest
from playwright.sync_api import expect, sync_playwright

from foveate.images.writer import encode
from tests.clients.outside import program
from tests.server.playground.visitor import settled, upload

FLAGS = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-gpu"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="session")
def scene(photo):
    """Small, so that each change of a control is quick."""
    return photo[:128, 16:208]


@pytest.fixture
def visit(browser, scene):
    """Opens the page on `scene`. It must raise no error, and fetch from no other host."""
    faults, contexts = [], []

    def visit(server, lead=False, wait=True, width=1280, **device):
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=size, reduced_motion="reduce", **device))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: server.url in asked.url or faults.append(asked.url))
        page.goto(server.url)
        if not lead:
            upload(page, encode(scene))
        return settled(page) if wait else page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
