"""The examples in the docs, run as they are written."""

import re
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import foveate
from foveate.images.clip_writer import write_clip
from tests.clients.outside import program
from tests.targeting.clips import crossing

ROOT = Path(__file__).parents[2]


@pytest.fixture
def examples(server, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")

    def examples(page, language):
        text = (ROOT / "docs" / page).read_text().replace("http://127.0.0.1:8000", server.url)
        return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)

    return examples


def test_the_python_examples_run_and_a_real_camera_plugs_in(examples, capsys):
    Path("docs").symlink_to(ROOT / "docs")
    for example in examples("clients.md", "python"):
        exec(example, names := {})
    assert "% read" in capsys.readouterr().out
    assert np.array_equal(names["result"].image, foveate.reconstruct(names["scene"]).image)


def test_the_tracking_examples_give_the_same_tracks(examples, capsys):
    with write_clip(Path("clip.mp4"), Fraction(10)) as append:
        for frame in crossing(10):
            append(frame)
    printed = []
    for example in examples("tracking.md", "python")[:2]:
        exec(example, {})
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert "Sighting(id=1" in printed[0]


def test_the_javascript_example_runs_on_the_package(examples):
    Path("node_modules").mkdir()
    Path("node_modules/foveate-client").symlink_to(ROOT / "clients/js")
    (example,) = examples("clients.md", "js")
    given = 'const file = (await import("node:fs")).readFileSync("photo.jpg");'
    Path("example.mjs").write_text(given + example)
    command = [program("node"), "example.mjs"]
    assert "uniformFrameRate" in subprocess.check_output(command, text=True, timeout=60)
