"""What a visitor to the playground does and sees."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page


def upload(page, file, name="scene.png"):
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": file})


def drop_script(file):
    """JavaScript that drops a file on the page."""
    return f"""() => {{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.fromHex("{file.hex()}")], "scene.png"));
        document.dispatchEvent(new DragEvent("drop", {{ dataTransfer }}));
    }}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def slide(page, name, position):
    """Move a slider. Returns how many pictures stand, and whether the page is busy, just after."""
    return page.get_by_role("slider", name=name).evaluate(
        """(slider, position) => {
            slider.value = position;
            slider.dispatchEvent(new Event("input"));
            const canvases = [...document.querySelectorAll(".stage canvas")];
            const shown = canvases.filter((canvas) => canvas.width > 1);
            return [shown.length, document.querySelector("main").ariaBusy == "true"];
        }""",
        position,
    )


def click_at(page, x, y):
    """Click on the foveated picture, at these shares of its sides."""
    stage = page.locator("#ours .stage")
    box = stage.bounding_box()
    stage.click(position={"x": x * box["width"], "y": y * box["height"]})


def numbers(page, selector):
    found = re.findall(r"\d[\d,]*(?:\.\d+)?", page.inner_text(selector))
    return [float(number.replace(",", "")) for number in found]


def saved(page, title):
    with page.expect_download() as download:
        press(page, f"Save: {title}")
    with Image.open(download.value.path()) as image:
        return np.array(image.convert("RGB"))
