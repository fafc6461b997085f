import csv
import json
from contextlib import closing
from functools import partial

import numpy as np
import onnx
import pytest
from PIL import Image
from typer.testing import CliRunner

import foveate
import foveate_weights
from foveate import FoveateError, Options
from foveate.cli.main import app
from foveate.evaluation import Classifier, evaluate
from foveate.evaluation.cache import ResultCache
from foveate.evaluation.labels import find_examples
from foveate.evaluation.runner import measure
from foveate.papers.saccadic.experiments import EXPERIMENTS, Setup

SIDE = 56


@pytest.fixture
def folder(tmp_path):
    """Dark pictures are of class 0, and light ones of class 1."""
    random = np.random.default_rng(0)
    for n in range(6):
        (place := tmp_path / "images" / str(n % 2)).mkdir(parents=True, exist_ok=True)
        scene = random.integers(30, size=(SIDE, SIDE, 3)) + (200 if n % 2 else 30)
        Image.fromarray(scene.astype(np.uint8)).save(place / f"{n}.png")
    return tmp_path / "images"


class Lightness:
    def __init__(self):
        self.seen = []

    def __call__(self, pictures):
        self.seen += [picture.tobytes() for picture in pictures]
        return np.outer(pictures.mean((1, 2, 3)) - 128, [-1, 1])


@pytest.fixture
def classifier():
    return Classifier(Lightness(), size=SIDE)


@pytest.fixture
def runner(folder, classifier, tmp_path):
    with closing(ResultCache(tmp_path / "cache.sqlite", "lightness")) as cache:
        yield partial(measure, find_examples(folder), classifier, cache=cache)


def find(table, **wanted):
    (row,) = (row for row in table.records() if wanted.items() <= row.items())
    return row


def test_reconstruction_saves_the_light_pictures_that_black_gaps_lose(runner):
    table = EXPERIMENTS["sampling"](Setup(runner, peripheries=[0.02]))
    filled, black = (
        find(table, camera="2% periphery", picture=picture, glimpse=5)
        for picture in ("reconstructed", "samples on black")
    )

    assert (filled["top1"], black["top1"], filled["over_black"]) == (1, 0.5, 0.5)
    assert filled["over_black_low"] < 0.5 < filled["over_black_high"]
    assert filled["pixels"] == pytest.approx(0.406, abs=0.002)
    assert filled["mse"] < black["mse"]
    assert find(table, camera="evenly binned", glimpse=5)["pixels"] == pytest.approx(0.4, abs=0.02)


def test_table_one_agrees_with_evaluate(runner, classifier, folder):
    ours = find(EXPERIMENTS["grids"](Setup(runner)), camera="saccadic-7x7", early_stop="yes")
    report = evaluate(folder, classifier, presets=["saccadic-7x7"], early_stop=True)
    (theirs,) = (row for row in report.rows if row.preset == "saccadic-7x7")

    assert ours["glimpse"] < 7
    assert (ours["pixels"], ours["ssim"]) == pytest.approx((theirs.share, theirs.ssim))


def test_no_picture_is_judged_twice_and_no_episode_run_twice(runner, classifier, monkeypatch):
    first = EXPERIMENTS["saccades"](Setup(runner, peripheries=[0.02]))
    EXPERIMENTS["grids"](Setup(runner))
    seen = classifier.predict.seen
    assert len(set(seen)) == len(seen)

    monkeypatch.delattr(foveate.Camera, "read")
    assert EXPERIMENTS["saccades"](Setup(runner, peripheries=[0.02])) == first
    with pytest.raises(AttributeError):
        EXPERIMENTS["saccades"](Setup(runner, Options(seed=1), [0.02]))


def test_an_actor_is_also_scored_on_the_classes_that_it_was_trained_on(runner, tmp_path):
    model = onnx.load(foveate_weights.FOLDER / "saccadic-4x4.onnx")
    model.metadata_props.add(key="foveate.classes", value="[1, 7]")
    onnx.save(model, path := tmp_path / "few.onnx")
    table = EXPERIMENTS["policies"](Setup(runner, actors=[path]))

    few, preset = find(table, saccades="few"), find(table, saccades="the preset's")
    assert (few["own_images"], preset["own_images"]) == (3, None)
    assert (few["ssim"], few["over_preset"]) == (preset["ssim"], 0)


def test_the_command_writes_a_table_and_a_plot_and_reports_a_bad_file(folder, tmp_path):
    graph = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18]>
        means (float[N,3,{SIDE},{SIDE}] x) => (float[N] y)
        <int64[3] axes = {{1, 2, 3}}> {{ y = ReduceMean<keepdims = 0>(x, axes) }}""")
    onnx.save(graph, classifier := tmp_path / "means.onnx")
    (folder / "0" / "bad.png").write_text("words")
    arguments = ["saccadic", "experiment", "policies", folder, "--classifier", classifier]
    arguments = [*map(str, arguments), "-o", str(tmp_path / "run"), "--json"]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert done.exit_code == 1
    assert "bad.png" in done.stderr
    with (tmp_path / "run-policies.csv").open() as file:
        assert [row["images"] for row in csv.DictReader(file)] == ["6"] * 3
    assert json.loads(done.stdout)["policies"][-1]["camera"] == "evenly binned"
    assert (tmp_path / "run-policies.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(FoveateError, match="--periphery does not apply"):
        CliRunner().invoke(app, [*arguments, "--periphery", "0.1"], catch_exceptions=False)
