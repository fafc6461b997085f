"""Which files the commands write, and which they leave alone."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import pytest

import foveate_weights
from foveate import files
from foveate.cli.receipts import Outputs, protect
from foveate.errors import OptionError
from foveate.evaluation.statistics import Estimate
from foveate.evaluation.tables import Chart, Table
from foveate.images.video.writer import write_clip
from foveate.images.writer import encode
from tests.programs import foveate


@pytest.fixture
def make(tmp_path, photo, monkeypatch):
    """Writes a different small picture or clip under each name, in the working folder."""
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for n, path in enumerate(map(Path, names)):
            picture = photo[8 * n :][:48, :48].copy()
            if path.suffix == ".mp4":
                with write_clip(path, Fraction(5)) as append:
                    append(picture)
            else:
                files.write(path, encode(picture))

    return make


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def written(*arguments):
    done = foveate("reconstruct", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return {line["input"]: line["output"] for line in json.loads(done.stdout)}


@pytest.mark.parametrize(
    ("line", "precious"),
    [
        ("reconstruct q/x.jpg -o q", "q/x.png"),
        ("reconstruct q/x.jpg -o y.png --panel", "y.panel.png"),
        ("track v.mp4", "v.tracks.txt"),
        ("track --experiment bandwidth --runs 2", "track-bandwidth.png"),
    ],
)
def test_anothers_file_is_replaced_only_when_asked_and_then_is_ours(make, line, precious):
    make("q/x.jpg", "v.mp4", precious)
    before = contents()

    refused = foveate(*line.split())
    assert (refused.returncode, contents()) == (2, before)
    assert precious in refused.stderr
    assert "--overwrite" in refused.stderr

    assert foveate(*line.split(), "--overwrite").returncode == 0
    assert Path(precious).read_bytes() != before[Path(precious)]
    assert foveate(*line.split(), "--seed", 1).returncode == 0


@pytest.mark.parametrize(
    ("line", "precious"),
    [
        ("acquire --experiment snr", "acquire-snr.csv"),
        ("saccadic experiment grids p", "saccadic-grids.png"),
        ("saccadic export net.safetensors", "net.md"),
        ("saccadic train-convlstm p -o net.safetensors", "net.onnx"),
        ("reconstruct p -o p/best --overwrite", "p/best/a.png"),
    ],
)
def test_a_refusal_comes_before_any_work(make, line, precious):
    make("p/a.png", precious)
    before = contents()
    refused = foveate(*line.split())
    assert (refused.returncode, contents()) == (2, before)
    assert precious in refused.stderr


@pytest.mark.parametrize(
    "line",
    [
        "reconstruct p --models mine --record mine/reconstructor.onnx",
        "reconstruct p/a.png --models mine -o mine/curve.png",
        "reconstruct p --policy mine/policy.onnx --record mine/policy.onnx",
        "reconstruct p --policy own:edges --record own.py",
        "evaluate p --classifier any.onnx --models mine -o mine/policy.onnx",
    ],
)
def test_models_and_policies_are_inputs(make, line, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    shutil.copytree(foveate_weights.FOLDER, "mine")
    make("p/a.png", "mine/curve.png")
    Path("own.py").write_text("from foveate.observer.policies import edges")
    before = contents()
    refused = foveate(*line.split(), "--overwrite")
    assert (refused.returncode, contents()) == (2, before)
    assert "would overwrite the input" in refused.stderr


def test_a_result_belongs_to_its_source(make):
    make("cats/1.jpg", "dogs/1.jpg")
    written("cats")
    before = contents()

    assert (foveate("reconstruct", "dogs").returncode, contents()) == (2, before)
    written("cats", "--budget", 0.3)
    assert contents()[Path("foveated/1.png")] != before[Path("foveated/1.png")]


def test_inputs_that_share_a_name_keep_their_folders(make):
    make("train/images/1.png", "val/images/1.png", "a/x.png", "b/x.png")
    for inputs in (["train/images", "val/images"], ["a/x.png", "b/x.png"]):
        outputs = written(*inputs, "-o", "both")
        assert len(outputs) == 2
        assert all(output == f"both/{source}" for source, output in outputs.items())


def test_a_folders_videos_and_unnamed_images_are_done_and_results_are_not(make):
    make("p/a.jpg", "p/a.mp4", "p/scan", "p/out/own.png")
    Path("p/README").write_text("Python\n")

    for _ in range(2):
        assert written("p", "-o", "p/out") == {
            "p/a.jpg": "p/out/a.png",
            "p/a.mp4": "p/out/a.mp4",
            "p/scan": "p/out/scan.png",
            "p/out/own.png": "p/out/out/own.png",
        }
    other = foveate("reconstruct", "p", "-o", "other")
    assert len(other.stdout.splitlines()) == 4
    assert other.stderr == "note: in p, not taken as images: README\n"


def test_a_panel_does_not_take_a_results_name(make):
    make("p/a.jpg", "p/a.panel.jpg")
    written("p", "--panel")
    assert len(list(Path("foveated").glob("*.png"))) == 4


def test_a_name_cannot_steer_the_terminal(make):
    make("p/\x1b]0;x\x07\n.png")
    Path("p/\rbad.png").touch()
    done = foveate("reconstruct", "p")
    assert done.stdout.startswith(r"p/\x1b]0;x\x07\n.png -> ")
    assert done.stderr.startswith(r"error: p/\rbad.png: ")


def test_a_name_in_an_experiments_table_is_no_formula(make):
    rows = [{"actor": "=1;=2", "x": -1.0, "y": Estimate(2.0, 1.0, 3.0)}]
    Table("title", rows, Chart("x", ("y",), "actor")).write(Path("t.csv"), Path("t.png"))
    assert Path("t.csv").read_text() == "actor,x,y,y_low,y_high\n./=1%3B=2,-1,2,1,3\n"


def test_a_run_that_dies_between_receipt_and_file_can_be_run_again(make):
    outputs = Outputs(Path("source"), [path := Path("result")])
    with outputs.writing():
        files.write(path, "old")
        files.write(draft := Path("draft"), "new")
        files.before_replacing.get()(draft, path.resolve())
    for content in ("old", "new"):
        path.write_text(content)
        assert outputs.obstacle(path) is None
    path.write_text("edited")
    assert "not an unchanged result" in outputs.obstacle(path)


def test_a_file_that_comes_during_the_work_is_kept(make):
    outputs = Outputs(Path("source"), [path := Path("result")])
    protect([], outputs)
    path.write_text("mine")
    with outputs.writing(), pytest.raises(OptionError, match="exists"):
        files.write(path, "ours")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_to_an_input_is_an_input(make, link):
    make(source := Path("a.png"))
    link(output := Path("b.png"), source)
    with pytest.raises(OptionError, match="the input"):
        protect([source], Outputs(source, named=[output], overwrite=True))


def test_a_read_only_file_needs_overwrite_even_if_named(make):
    make(path := Path("a.png"))
    path.chmod(0o444)
    with pytest.raises(OptionError, match="read-only"):
        protect([], Outputs(named=[path]))
    protect([], Outputs(named=[path], overwrite=True))
