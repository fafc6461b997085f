import json
import signal
import subprocess
import time

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

import foveate_weights
from foveate import reconstruct
from foveate.errors import ModelError
from foveate.images import read_scene
from foveate_training import export
from foveate_training.classroom import CROP, Classroom, asked, look
from foveate_training.hardware import place
from foveate_training.networks import PolicyNet, ReconstructorNet
from foveate_training.photos import Photos
from foveate_training.reconstructor import channel_spreads
from foveate_training.weights import load_weights
from tests.programs import FOVEATE, foveate, running_server

BRIEF = ("--size", 64, "--minutes", 0.05, "--policy-minutes", 0.02)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("astronaut", "chelsea", "coffee", "rocket"):
        Image.fromarray(getattr(skimage.data, name)()).save(folder / f"{name}.jpg")
    return folder


def test_an_interrupted_fine_tune_resumes_and_gives_a_folder_that_is_served(
    photos, tmp_path, photo, png
):
    arguments = ["train", photos, "-o", output := tmp_path / "models", *BRIEF, "--json"]
    with subprocess.Popen([*FOVEATE, *map(str, arguments)]) as first:
        while first.poll() is None and not (output / "checkpoints" / "reconstructor.pt").exists():
            time.sleep(0.02)
        first.send_signal(signal.SIGKILL)
    assert "another run" in foveate(*arguments, "--seed", 1).stderr

    done = foveate(*arguments)

    assert "policy: step" not in done.stderr
    assert "reconstructor: step" in done.stderr
    binned, tuned, shipped = (row["psnr"] for row in json.loads(done.stdout)["rows"].values())
    assert binned < tuned == pytest.approx(shipped, abs=0.5)
    assert "foveate train photos --minutes 0.05" in (output / "reconstructor.md").read_text("utf-8")
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in output.iterdir())
    with running_server("--models", output) as server:
        served = read_scene(server.http.post("/v1/reconstruct", content=png).content)
    np.testing.assert_array_equal(served, reconstruct(photo, models=output).image)
    assert (served != reconstruct(photo).image).any()


def test_training_from_scratch_learns(photos, tmp_path):
    done = foveate(
        "train", photos, "-o", tmp_path / "models", *BRIEF, "--minutes", 0.15, "--from-scratch"
    )
    losses = [
        float(line.split()[-1])
        for line in done.stderr.splitlines()
        if ": step" in line and "policy" not in line
    ]
    assert done.returncode == 0
    assert losses[-1] < losses[0]


def test_a_transformer_teaches_on_crops_and_no_channel_of_it_drowns_the_rest(photos):
    torch.manual_seed(0)
    room = Classroom(Photos(photos, 224, 4, print), ["vit_tiny_patch16_224.augreg_in21k_ft_in1k"])
    (teacher,), crops = room.teachers, room.views(8, CROP)
    stages = teacher.features(crops)
    assert [stage.shape[2:] for stage in stages] == 4 * [(CROP // 16, CROP // 16)]

    spreads = channel_spreads(teacher, crops)

    raw = torch.stack([stage.float().var((0, 2, 3)) for stage in stages])
    even = raw / torch.stack(spreads).view_as(raw) ** 2
    assert (raw.amax(1) / raw.mean(1)).max() > 10
    torch.testing.assert_close(even.mean(1), torch.ones(4))
    assert even.max() < 1.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "photos"], "not empty"),
        (["--minutes", "-1"], "minutes"),
        (["--start", "photos"], "cannot start from"),
    ],
)
def test_a_bad_run_is_refused(photos, arguments, cause):
    done = foveate("train", photos, *arguments, cwd=photos.parent)
    assert done.returncode != 0
    assert cause in done.stderr


@pytest.mark.parametrize("kind", [PolicyNet, ReconstructorNet])
def test_the_shipped_onnx_files_equal_the_shipped_weights_and_no_others(kind, photos):
    network, path = kind(), foveate_weights.FOLDER / f"{kind.role}.onnx"
    load_weights(network, foveate_weights.FOLDER)
    torch.manual_seed(0)
    moments = look(Photos(photos, 160, 4, print).views(4, 160), place(PolicyNet()))
    examples = asked(moments) if kind is PolicyNet else moments[-1]
    export.check(network, path, examples)

    with torch.no_grad():
        network.stem.canvas.weight *= 2
    with pytest.raises(ModelError, match="differs from torch"):
        export.check(network, path, examples)
