import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import foveate_weights
from foveate import Models, Saccadic, reconstruct
from foveate.cli.main import app
from foveate.errors import FoveateError, ModelError
from foveate.images import read_scene
from foveate_training.dataset import Photos
from foveate_training.devices import place
from foveate_training.superpixel import export, train
from foveate_training.superpixel.networks import PolicyNet, ReconstructorNet
from foveate_training.superpixel.reconstructor_objective import (
    ReconstructorObjective,
    channel_spreads,
)
from foveate_training.superpixel.simulation import look, policy_inputs
from foveate_training.teachers import TeacherDataset
from foveate_training.weights import load_weights
from tests.programs import running_server

TEACHER = "resnet18.tv_in1k"
SMALL = ("--teacher", TEACHER, "--size", 64)
OWN = "--teacher tests.training.users_models:LeNet --size 28 --mean 0 0 0 --std 1 1 1"


def run(*arguments):
    done = CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupted_fine_tune_resumes_and_keeps_the_users_files(
    photos, tmp_path, photo, png, monkeypatch
):
    arguments = [photos, "-o", output := tmp_path / "models", "--steps", 2, *SMALL, "--json"]
    with monkeypatch.context() as patch:  # after the policy's export, before the reconstructor's
        patch.setattr(export.PictureGraph, "__init__", interrupt)
        with pytest.raises(AssertionError, match="reconstructor: step 2"):
            run(*arguments)
    assert (output / "policy.onnx").exists()
    with pytest.raises(FoveateError, match="another run"):
        run(*arguments, "--seed", 1)
    (card := output / "reconstructor.md").write_text("mine")
    with pytest.raises(FoveateError, match=r"reconstructor\.md exists"):
        run(*arguments)
    notes = card.rename(output / "checkpoints" / "notes.md")

    done = run(*arguments)

    assert ": step" not in done.stderr
    assert (list(notes.parent.iterdir()), notes.read_text()) == ([notes], "mine")
    binned, tuned, shipped = (row["psnr"] for row in json.loads(done.stdout)["rows"].values())
    assert binned < tuned == pytest.approx(shipped, abs=0.5)
    assert "4. `foveate train photos --steps 2 --policy-steps 1 " in card.read_text("utf-8")
    written = filter(Path.is_file, output.rglob("*"))
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in written)
    assert json.loads((output / "manifest.json").read_bytes())["models"] == {
        name: {"file": f"{name}.onnx", "role": name} for name in ("policy", "reconstructor")
    }
    with running_server("--models", output) as server:
        served = read_scene(server.http.post("/v1/reconstruct", content=png).content)
    np.testing.assert_array_equal(served, reconstruct(photo, models=output).image)
    assert (served != reconstruct(photo).image).any()


def test_a_run_is_known_by_the_command_that_version_0_1_stored(photos, tmp_path, monkeypatch):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "command.txt").write_text(
        "foveate train photos --minutes 8 --policy-minutes 2 --teacher hf-hub:a/b --teacher c "
        f"--from-scratch --rate 0.001 --seed 3  # on {photos}"
    )
    monkeypatch.setattr(train, "train", lambda *_: train.Scores("resumed", 0, {}))
    flags = "--seed 3 --rate 1e-3 --from-scratch --teacher hf-hub:a/b --teacher c --json"
    assert json.loads(run(photos, "-o", tmp_path, *flags.split()).stdout)["judge"] == "resumed"


def test_training_from_scratch_learns(photos, tmp_path, device):
    run(photos, "-o", tmp_path / "new", *SMALL, "--steps", 12, "--from-scratch")

    trained = load_weights(tmp_path / "new" / "reconstructor.safetensors", ReconstructorNet)
    policy = place(load_weights(tmp_path / "new" / "policy.safetensors", PolicyNet), device)
    data = TeacherDataset(Photos(photos, 64, 4, print, device), [TEACHER], 64)

    @torch.no_grad()
    @torch.compiler.set_stance("force_eager")
    def loss(network):
        torch.manual_seed(0)
        network = place(network, device)
        return ReconstructorObjective(network, data, lambda x: look(x, policy)[-1], 64).loss()

    assert [each.steps for each in (*trained.runs, *policy.runs)] == [12, 3]
    assert loss(trained) < 0.98 * loss(ReconstructorNet())


def test_a_transformer_teaches_on_crops_and_no_channel_of_it_dominates(photos, device):
    torch.manual_seed(0)
    name = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
    data = TeacherDataset(Photos(photos, 224, 4, print, device), [name], 160)
    (teacher,), crops = data.teachers, data.crops(8, 160)
    stages = teacher.features(crops)
    assert [stage.shape[2:] for stage in stages] == 4 * [(10, 10)]

    spreads = channel_spreads(teacher, crops)

    raw = torch.stack([stage.float().var((0, 2, 3)) for stage in stages])
    even = raw / torch.stack(spreads).view_as(raw) ** 2
    assert (raw.amax(1) / raw.mean(1)).max() > 10
    torch.testing.assert_close(even.mean(1).cpu(), torch.ones(4))
    assert even.max() < 1.1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o photos", "not empty"),
        ("--minutes -1", "minutes"),
        ("--steps 0", "above 0"),
        ("--size 4", "size must be"),
        ("--start photos", "cannot start from"),
        ("--start photos --from-scratch", "takes no --start"),
    ],
)
def test_a_bad_run_is_refused(photos, monkeypatch, flags, cause):
    monkeypatch.chdir(photos.parent)
    with pytest.raises(FoveateError, match=cause):
        run(photos, *flags.split())


@pytest.mark.parametrize("kind", [PolicyNet, ReconstructorNet])
def test_the_shipped_onnx_files_equal_the_shipped_weights_and_no_others(kind, photos):
    path = foveate_weights.FOLDER / f"{kind.role}.onnx"
    network = load_weights(path.with_suffix(".safetensors"), kind)
    torch.manual_seed(0)
    canvases = look(Photos(photos, 160, 4, print, torch.device("cpu")).crops(4, 160), PolicyNet())
    examples = policy_inputs(canvases) if kind is PolicyNet else canvases[-1]
    export.check(network, path, examples, quantised=True)

    with torch.no_grad():
        network.stem.canvas.weight *= 2
    with pytest.raises(ModelError, match="differs from torch"):
        export.check(network, path, examples, quantised=True)


def test_the_shipped_manifest_lists_every_shipped_model():
    listed = json.loads((foveate_weights.FOLDER / "manifest.json").read_bytes())["models"]
    assert listed.keys() == {path.stem for path in foveate_weights.FOLDER.glob("*.onnx")}
    Models().checked()


@pytest.mark.parametrize(
    ("preset", "same"), [("default", "default"), ("saccadic-4x4", Saccadic(networks="convlstm"))]
)
def test_a_folder_of_version_0_1_opens_without_a_manifest(tmp_path, photo, preset, same):
    for name in ("policy", "reconstructor", "saccadic-convlstm", "saccadic-4x4"):
        shutil.copy(foveate_weights.FOLDER / f"{name}.onnx", tmp_path)
    models = Models(tmp_path).checked()
    assert {models.file(name).parent for name in ("policy", "saccadic-4x4")} == {tmp_path}
    np.testing.assert_array_equal(
        reconstruct(photo, preset=preset, models=models).image,
        reconstruct(photo, preset=same).image,
    )


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--preset", "binned", *OWN.split()], {"preset": "binned"}),
        (["--bayer", *SMALL], {"profile": "superpixel"}),
    ],
    ids=["binned", "bayer"],
)
def test_a_reconstructor_for_another_camera_serves(photos, tmp_path, photo, png, flags, options):
    run(photos, "-o", output := tmp_path / "models", "--steps", 2, *flags)

    with running_server("--models", output) as server:
        served = read_scene(
            server.http.post("/v1/reconstruct", params=options, content=png).content
        )
    np.testing.assert_array_equal(served, reconstruct(photo, models=output, **options).image)
    assert (served != reconstruct(photo, **options).image).any()
