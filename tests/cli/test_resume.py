import json
import os
import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest

import foveate_weights
from foveate import reconstruct
from foveate.images import read_scene
from foveate.images.writer import encode
from tests.programs import FOVEATE, foveate
from tests.server.streaming import eventually

BATCH = ("reconstruct", "in", "last.png", "-o", "out", "--models", "models", "--json")


@pytest.fixture
def interrupted(tmp_path, photo):
    """A batch that was killed after four images, while it waited for its fifth on a pipe."""
    (tmp_path / "in").mkdir()
    for n in range(4):
        (tmp_path / "in" / f"{n}.png").write_bytes(encode(photo[40 * n :][:64, :64]))
    shutil.copytree(foveate_weights.FOLDER, tmp_path / "models")
    os.mkfifo(last := tmp_path / "last.png")

    def receipts():
        return tmp_path.glob("out/in/.foveate/[!.]*")

    with subprocess.Popen([*FOVEATE, *BATCH], cwd=tmp_path) as process:
        try:
            eventually(lambda: sum("totals" in each.read_text() for each in receipts()) == 4)
        finally:
            process.kill()
    last.unlink()
    last.write_bytes(encode(photo[:32, :32]))
    return tmp_path


def reused(folder, *flags):
    return [line["reused"] for line in json.loads(foveate(*BATCH, *flags, cwd=folder).stdout)]


def test_a_batch_goes_on_and_keeps_only_what_is_still_right(interrupted, photo):
    (interrupted / "in/1.png").write_bytes(encode(photo[:64, 100:164]))
    (interrupted / "out/in/2.png").write_bytes(encode(photo))
    (interrupted / "out/in/3.png").unlink()
    untouched = (interrupted / "out/in/0.png").stat().st_ino

    assert "out/in/2.png exists" in foveate(*BATCH, cwd=interrupted).stderr
    lines = json.loads(foveate(*BATCH, "--overwrite", cwd=interrupted).stdout)

    assert [line["reused"] for line in lines] == [True, False, False, False, False]
    assert (interrupted / "out/in/0.png").stat().st_ino == untouched
    for line in lines:
        expected = reconstruct(interrupted / line["input"])
        assert line["pixels_read"] == expected.pixels_read
        assert np.array_equal(read_scene(interrupted / line["output"]), expected.image)
    assert {path.name for path in interrupted.glob("out/**/.*")} == {".foveate"}


@pytest.mark.parametrize("flags", ["--budget 0.2", "--size 32", "--panel", "--record reads.csv"])
def test_nothing_is_kept_that_was_made_with_other_options(interrupted, flags):
    assert reused(interrupted, *flags.split()) == [False] * 5


def test_nothing_is_kept_that_was_made_by_another_model(interrupted):
    model = onnx.load(path := interrupted / "models/reconstructor.onnx")
    model.doc_string = "trained again"
    onnx.save(model, path)
    assert reused(interrupted) == [False] * 5


def test_reuse_depends_on_a_listed_model_of_any_name(interrupted):
    (folder := interrupted / "models/nets").mkdir()
    path = (interrupted / "models/reconstructor.onnx").rename(folder / "best.bin")
    models = {"reconstructor": {"file": "nets/best.bin", "role": "reconstructor"}}
    (interrupted / "models/manifest.json").write_text(json.dumps({"version": 1, "models": models}))
    assert [reused(interrupted), reused(interrupted)] == [[False] * 5, [True] * 5]

    model = onnx.load(path)
    model.doc_string = "trained again"
    onnx.save(model, path)
    assert reused(interrupted) == [False] * 5


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_no_half_written_file(tmp_path, png, ending):
    # A shell's background job ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.mkfifo(source := tmp_path / "a.png")
    line = ["reconstruct", "a.png", "-o", "out/a.png", "--record", "out/reads.csv"]
    with subprocess.Popen([*FOVEATE, *line], cwd=tmp_path) as process, source.open("wb"):
        assert len(list(tmp_path.glob("out/.*.csv"))) == 1
        process.send_signal(ending)
        assert process.wait(60) != 0
    assert len(list(tmp_path.glob("out/*"))) == (ending == signal.SIGKILL)

    source.unlink()
    source.write_bytes(png)
    foveate(*line, cwd=tmp_path)
    assert {path.name for path in tmp_path.glob("out/*")} == {"a.png", "reads.csv"}


def test_sigterm_takes_the_drafts_of_any_command(tmp_path, png):
    (tmp_path / "still.png").write_bytes(png)
    (tmp_path / "own.py").write_text("import os\ndef stop(view): os.kill(os.getpid(), 15)")
    done = foveate("track", "still.png", "-o", "out", "--detector", "own:stop", cwd=tmp_path)
    assert done.returncode == 128 + signal.SIGTERM
    assert list((tmp_path / "out").iterdir()) == []
