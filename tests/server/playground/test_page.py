"""The playground in a real Chromium, while all goes well."""

import io
import math

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage.metrics import peak_signal_noise_ratio

import foveate
import tests.images.samples  # noqa: F401 (it lets Pillow write HEIF)
from foveate.images import read_scene
from foveate.images.writer import encode
from tests.server.playground.visitor import (
    click_at,
    drop_script,
    numbers,
    press,
    saved,
    settled,
    slide,
    upload,
)
from tests.server.streaming import eventually, open_streams


def test_it_opens_on_a_sign_that_the_windows_read_better_and_that_can_be_steered_to(visit, server):
    page = visit(server, street=True)
    assert 1.5 <= numbers(page, "#share")[0] <= 2
    expect(page.locator("#magnified-claim")).to_have_text("Foveated is better")
    ours, rival = numbers(page, "#magnified-reason")
    assert ours > 3 * rival
    press(page, "Steer it yourself")
    expect(page.locator("#samples .note")).to_contain_text("2 exposures")


def test_the_pictures_are_the_librarys_and_the_better_one_is_marked(visit, server, scene):
    page = visit(server)
    ours = foveate.reconstruct(scene)
    binned = foveate.reconstruct(scene, (ours.pixels_read + 0.5) / (128 * 192), "binned")
    assert numbers(page, "#samples .note") == [ours.pixels_read, len(ours.glimpses)]
    assert np.array_equal(saved(page, "Foveated"), ours.image)
    assert np.array_equal(saved(page, "Evenly binned"), binned.image)
    for pane, result in {"ours": ours, "binned": binned}.items():
        score = peak_signal_noise_ratio(scene, result.image)
        assert numbers(page, f"#{pane} .stage .score") == [round(score, 1)]
    expect(page.locator("#whole-claim")).to_have_text("Foveated is better")
    on_top = """(canvas) => {
        const { x, y, width, height } = canvas.getBoundingClientRect();
        return canvas == document.elementFromPoint(x + width / 2, y + height / 2);
    }"""
    assert page.locator("#ours .stage canvas").evaluate(on_top)  # so a right-click takes it

    press(page, "Steer it yourself")
    page.get_by_label("Preset").select_option("uniform")  # which has no fovea to steer
    expect(settled(page).locator("#whole-claim")).to_have_text("Evenly binned is better")
    expect(page.locator("#binned .stage.better")).to_be_visible()
    expect(page.locator("#ours .better")).to_have_count(0)
    expect(page.locator("#steer")).to_be_disabled()
    eventually(lambda: open_streams(server) == 0)


def test_a_new_question_clears_the_pictures_and_a_tool_does_not(visit, server):
    page = visit(server)
    assert slide(page, "Fovea", 32) == slide(page, "Link", 7) == [4, False]
    expect(page.locator("#policy")).to_have_attribute("aria-pressed", "true")
    assert slide(page, "Budget", math.log10(0.3)) == [0, True]
    assert 27 <= numbers(settled(page), "#share")[0] <= 30
    slide(page, "Budget", 0)
    expect(settled(page).locator("#ours .stage .score")).to_have_text("exact")


def test_other_presets_and_cameras_run_and_pairs_that_cannot_are_disabled(visit, server, scene):
    page = visit(server)
    expect(page.locator("#profile [value=multi-window]")).to_be_disabled()
    for preset, profile in [
        ("smooth", "ideal"),
        ("saccadic-7x7", "ideal"),
        ("binned", "multi-window"),
    ]:
        page.get_by_label("Preset").select_option(preset)
        page.get_by_label("Profile").select_option(profile)
        expected = foveate.reconstruct(scene, preset=preset, profile=profile)
        assert np.array_equal(saved(settled(page), "Foveated"), expected.image)
        assert saved(page, "What was read").any()
    expect(page.locator("#preset [value=default]")).to_be_disabled()
    press(page, "Cat")  # whose own preset is `default`
    expect(page.get_by_label("Preset")).to_have_value("windows")


def test_steering_stops_at_the_budget_and_goes_on_with_a_larger_one(visit, server, scene):
    page = visit(server)
    click_at(page, 0.25, 0.5)
    press(page, "Steer it yourself")
    first = numbers(settled(page), "#samples .note")
    assert first[1] == 1
    spot = np.s_[60:68, 44:52]
    assert np.array_equal(saved(page, "What was read")[1::3, 1::3][spot], scene[spot])

    slide(page, "Fovea", 32)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#hint")).to_contain_text("would pass the budget")
    assert numbers(settled(page), "#samples .note") == first
    slide(page, "Budget", math.log10(0.5))
    assert numbers(settled(page), "#samples .note")[1] == 2
    expect(page.locator("#hint")).not_to_contain_text("budget")


def test_a_finger_steers_before_it_lifts_and_errors_are_on_a_phones_screen(phone, visit, server):
    page = visit(server, phone)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    slide(page, "Budget", math.log10(0.5))
    press(page, "Steer it yourself")
    box = settled(page).locator("#ours .stage").bounding_box()
    screen = page.context.new_cdp_session(page)
    for looks, kind, down in [(2, "touchStart", 0.2), (3, "touchMove", 0.8)]:
        finger = {"x": box["x"] + box["width"] / 2, "y": box["y"] + down * box["height"]}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        expect(page.locator("#samples .note")).to_contain_text(f"{looks} exposures")
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.locator("footer").scroll_into_view_if_needed()
    upload(page, b"words", name := "<img src=x onerror=alert(1)>.png")
    expect(page.get_by_role("alert")).to_contain_text(name)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Cat").tap()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_files_are_read_as_the_server_reads_them_and_shrinking_is_told(visit, server, scene):
    page = visit(server)
    for kind in ("TIFF", "HEIF"):
        Image.fromarray(scene[:40, :56]).save(file := io.BytesIO(), kind)
        upload(page, file.getvalue())
        assert np.array_equal(saved(settled(page), "The scene"), read_scene(file.getvalue()))

    page.evaluate(drop_script(encode(np.full((32, 3200, 3), 90, np.uint8))))
    *sizes, share = numbers(settled(page), "#scene .note")
    assert sizes == [3200, 32, 1600, 16]
    assert share == pytest.approx(numbers(page, "#share")[0] / 4, abs=0.1)
    expect(page.locator("h1")).to_contain_text("of a shrunk copy")
    api = page.get_by_role("link", name="API")
    expect(api).to_have_attribute("target", "_blank")  # so the upload stays


def test_the_chart_shows_a_full_link_and_never_more(visit, server):
    page = visit(server)
    slide(page, "Link", 3)
    slide(page, "Budget", math.log10(0.9))
    expect(page.locator("#now")).to_have_text("1K")
    depths = [
        float(point.split(",")[1]) for point in page.get_attribute("#trace", "points").split()
    ]
    assert min(depths) == pytest.approx(0, abs=1e-6)  # the link's line is at the top
    slide(page, "Link", 7)
    assert numbers(settled(page), "#share")[0] > 80
