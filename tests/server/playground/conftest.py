from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from foveate.images.writer import encode
from tests.clients.outside import program
from tests.server.playground.visitor import drop_script, settled

FLAGS = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-gpu"]
PATIENCE = 120_000
"""Milliseconds for any one wait, which only a very busy machine needs."""
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="session")
def scene(photo):
    """Small, so that each change of a control is quick."""
    return photo[:128, 16:208]


@pytest.fixture(scope="module")
def desktop(browser):
    """Tests share one window, since a new one costs more than most of them do."""
    return browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")


@pytest.fixture
def phone(browser):
    size = {"width": 360, "height": 800}
    with browser.new_page(
        viewport=size, reduced_motion="reduce", has_touch=True, is_mobile=True
    ) as page:
        yield page


@pytest.fixture
def visit(desktop, scene):
    """Opens the page on `scene`. It must raise no error, and fetch from no other host."""
    faults = []

    def visit(server, page=desktop, street=False):
        listeners = {
            "pageerror": lambda error: faults.append(error),
            "console": lambda line: "Security Policy" in line.text and faults.append(line.text),
            "request": lambda asked: server.url in asked.url or faults.append(asked.url),
        }
        for event, listener in listeners.items():
            page.on(event, listener)
            leaving.callback(page.remove_listener, event, listener)
        if not street:  # dropped before the server begins on the street
            drop = f"addEventListener('DOMContentLoaded', {drop_script(encode(scene))})"
            leaving.enter_context(page.add_init_script(drop))
        page.set_default_timeout(PATIENCE)
        page.goto(server.url)
        return settled(page)

    with ExitStack() as leaving:
        yield visit
    desktop.goto("about:blank")
    assert not faults
