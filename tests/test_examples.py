"""Each example in the manual, saved as a script and run by a fresh interpreter."""

import subprocess
import sys
from fractions import Fraction

import pytest
import skimage.data
from PIL import Image

from foveate.images.video.writer import write_clip
from foveate.targeting.video import track_video
from tests.clients.outside import program
from tests.targeting.clips import crossing
from tests.test_manual import PAGES, ROOT, blocks

EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(blocks(page, "python"), 1)
}

# Words that pick out examples, and what must be true at their end.
FACTS = {
    "print(result.image.shape": "(result.image.shape, result.pixels_read) == ((224, 224, 3), 5017)",
    'find("scene.jpg"': "finding.box == (187, 85, 32, 32)",
    "session.watch()": "0.09 < result.share <= 0.1",
    "class BinningCamera": "abs(result.image - 1.0 * foveate.reconstruct(scene).image).mean() < 1",
    "step.wrap(model)": "(step.totals.frames, scores.shape) == (2, (1, 1000))",
    "DataLoader(": "(step.totals.frames, round(step.totals.share, 2)) == (18, 0.1)",
    "pipeline(": "'espresso' in [label['label'] for label in labels]",
    "env.render()": "view.shape == (224, 448, 3)",
    "class RowGaze": "result.share == 0.25",
    "Energy.of": "len(result.glimpses) == 1",
    "policy=bright": "0.09 < result.share <= 0.1",
    "tritonclient": "(pictures == __import__('foveate').reconstruct('photo.jpg').image).all()",
}


@pytest.fixture
def folder(tmp_path):
    """The files that the examples name."""
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    photo, scene = Image.fromarray(skimage.data.coffee()), Image.fromarray(skimage.data.astronaut())
    photo.save(tmp_path / "photo.jpg")
    scene.save(tmp_path / "scene.jpg")
    scene.crop((187, 85, 219, 117)).save(tmp_path / "template.png")
    for n in range(18):
        (label := tmp_path / "photos" / str(n % 3)).mkdir(parents=True, exist_ok=True)
        photo.rotate(5 * n).save(label / f"{n}.jpg")
    with write_clip(tmp_path / "clip.mp4", Fraction(10)) as append:
        for frame in crossing(10):
            append(frame)
    return tmp_path


@pytest.fixture
def run(folder, server):
    def run(interpreter, name, code):
        (folder / name).write_text(code.replace(":8000", f":{server.port}"), "utf-8")
        command = [interpreter, name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("code", EXAMPLES.values(), ids=EXAMPLES)
def test_a_python_example_runs_and_gives_the_right_values(run, folder, code):
    facts = [fact for words, fact in FACTS.items() if words in code]
    checks = [f"\nif __name__ == '__main__':\n    assert {fact}" for fact in facts]
    printed = run(sys.executable, "example.py", code + "".join(checks))
    if ".sightings)" in code:
        assert "Sighting(id=1" in printed
        tracked = track_video(folder / "clip.mp4", budget=0.03)
        assert printed.splitlines() == [str(frame.sightings) for frame in tracked]


def test_every_fact_has_its_example():
    manual = "".join(EXAMPLES.values())
    assert [words for words in [*FACTS, ".sightings)"] if words not in manual] == []


def test_the_javascript_example_runs_on_the_package(run, folder):
    (folder / "node_modules").mkdir()
    (folder / "node_modules/foveate-client").symlink_to(ROOT / "clients/js")
    (example,) = blocks("docs/clients.md", "js")
    given = 'const file = (await import("node:fs")).readFileSync("photo.jpg");'
    assert "uniformFrameRate" in run(program("node"), "example.mjs", given + example)
