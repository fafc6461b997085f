import csv
import json

import numpy as np
import pytest
import skimage.data
from PIL import Image

from foveate.options import Options
from foveate.papers.acquisition.experiments import EXPERIMENTS
from foveate.targeting.templates import find
from tests.programs import foveate


@pytest.fixture
def folder(tmp_path):
    scene = skimage.data.astronaut()
    Image.fromarray(scene).save(tmp_path / "scene.jpg")
    Image.fromarray(scene[85:117, 187:219]).save(tmp_path / "eye.png")
    Image.new("RGB", (32, 32), "red").save(tmp_path / "flat.png")
    return tmp_path


def test_the_headline_case_shows_three_searchers():
    report = json.loads(foveate("acquire", "--json", "--runs", 10).stdout)
    assert report["equal_bandwidth_hz"] == pytest.approx(97, abs=0.05)
    assert list(report["searchers"]) == ["bayesian", "mutual-information", "random"]
    assert report["acquired"] == report["searchers"]["bayesian"]["acquired"] >= 0.96


def test_an_experiment_writes_a_table_and_a_plot(tmp_path):
    foveate("acquire", "--experiment", "time", "--runs", 2, "-o", tmp_path).check_returncode()
    rows = list(csv.DictReader((tmp_path / "acquire-time.csv").read_text().splitlines()))
    uniform = {row["acquired"] for row in rows if row["searcher"] == "uniform, 90% a frame"}
    assert uniform == {"0", "0.9", "0.99", "0.999"}
    with Image.open(tmp_path / "acquire-time.png") as plot:
        assert plot.width > 400


def test_the_help_names_every_experiment():
    line = next(x for x in foveate("acquire", "--help").stdout.splitlines() if "--experiment" in x)
    assert all(name in line for name in EXPERIMENTS)


def test_the_options_reach_the_search_and_its_report(folder):
    for name in ("scene.jpg", "eye.png"):
        grey = np.asarray(Image.open(folder / name).convert("L"), np.uint16)
        Image.fromarray(grey * 4).save(folder / f"{name}.deep.png")
    images = folder / "scene.jpg.deep.png", folder / "eye.png.deep.png"
    options = Options(budget=0.04, noise=3, seed=7, bit_depth=10)
    flags = "--budget", 0.04, "--noise", 3, "--seed", 7, "--bit-depth", 10

    report = json.loads(foveate("acquire", *images, *flags, "--json").stdout)

    assert (report["x"], report["y"], report["options"]) == (203, 101, options.record())
    assert report["confidence"] == find(*images, options=options).confidence


@pytest.mark.parametrize(("command", "budget"), [("acquire", 0.1), ("track", 0.03)])
def test_the_help_shows_the_commands_own_budget(command, budget):
    line = next(x for x in foveate(command, "--help").stdout.splitlines() if "--budget" in x)
    assert f"[default: {budget}]" in line


def test_a_template_is_found_and_drawn(folder):
    done = foveate("acquire", "scene.jpg", "eye.png", "-o", "path.png", "--json", cwd=folder)
    report = json.loads(done.stdout)
    assert (report["found"], report["x"], report["y"]) == (True, 203, 101)
    assert report["pixels_read"] <= 0.1 * 512**2
    assert report["options"]["budget"] == 0.1
    with Image.open(folder / "path.png") as drawn:
        assert drawn.getpixel((187, 85)) == (0, 255, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scene.jpg", "give the template"),
        ("scene.jpg flat.png", "flat"),
        ("scene.jpg eye.png -o eye.png", "would overwrite"),
        ("scene.jpg eye.png --snr -3", "--snr does not apply"),
        ("--experiment snr --snr -3", "--snr does not apply"),
        ("--noise 3", "--noise does not apply"),
        ("--radius 0", "half-power radius"),
    ],
)
def test_errors_name_their_cause(folder, arguments, cause):
    done = foveate("acquire", *arguments.split(), cwd=folder)
    assert done.returncode
    assert cause in done.stderr
