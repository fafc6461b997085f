import json
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from skimage.metrics import structural_similarity
from typer.testing import CliRunner

import foveate
import foveate_weights
from foveate import FoveateError, Saccadic
from foveate.camera.sparse import Sparse, Window
from foveate.cli.main import app
from foveate.observer.networks import runtime
from foveate_training.hardware import DEVICE
from foveate_training.saccadic import convlstm, fidelity, sensor
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.rewards import Verdict, find_reward
from foveate_training.saccadic.saccades import SaccadeLesson
from foveate_training.saccadic.stored import load


def planes(picture):
    return torch.from_numpy(picture.copy()).permute(2, 0, 1)[None].float()


def shipped(name, kind):
    return load(foveate_weights.FOLDER / f"{name}.safetensors", kind).network.eval()


def test_the_papers_convlstm_has_its_19k_parameters():
    assert sum(parameter.numel() for parameter in ConvLSTM().parameters()) // 1000 == 19


@pytest.mark.parametrize("grid", [4, 7])
@torch.no_grad()
def test_an_episode_in_onnx_runtime_is_the_episode_in_torch(photo, grid):
    network, actor = (
        shipped("saccadic-convlstm", ConvLSTM),
        shipped(f"saccadic-{grid}x{grid}", Actor),
    )
    result = foveate.reconstruct(scene := photo[::2, ::2], preset=f"saccadic-{grid}x{grid}")
    cells = [Window.of_cell(n, grid, 112, 112) for n in range(grid**2)]
    state, visited = network.blank(planes(scene)), torch.zeros(1, grid**2)

    for readout in (glimpse.readout for glimpse in result.glimpses):
        cell = cells.index(readout.fovea)
        if visited.any():
            logits = actor(F.avg_pool2d(state[-2], 4), visited)[0]
            assert logits[cell] > logits[visited[0] == 0].max() - 0.05
        read = torch.from_numpy(readout.mask())
        picture, state = network(network.encoded(planes(scene)), read, state)
        visited[0, cell] = 1

    along = torch.arange(112)
    pasted = visited[0, sensor.cell_map(along[:, None], along, 112, grid)] > 0
    picture = torch.where(pasted, planes(scene), picture.clamp(0, 255))
    assert (picture - planes(result.image)).abs().max() < 0.6


@torch.no_grad()
def test_padding_channels_for_a_gpu_changes_no_value(photo, monkeypatch):
    network, scene = ConvLSTM(), planes(photo[:20, :20])
    inputs = network.encoded(scene), torch.rand(20, 20) < 0.2, network.blank(scene)
    pictures = []
    for alignment in (1, 8):
        monkeypatch.setattr(convlstm, "ALIGNMENT", alignment)
        pictures.append(network(*inputs)[0])
    torch.testing.assert_close(*pictures, atol=0.01, rtol=0)


@pytest.mark.parametrize(("size", "grid"), [(224, 4), (224, 7), (101, 7)])
def test_trainings_sensor_is_the_cameras(size, grid):
    torch.manual_seed(0)
    along = torch.arange(size, device=DEVICE)
    cells = sensor.cell_map(along[:, None], along, size, grid)
    for cell in range(grid**2):
        fovea = Sparse(size, size, Window.of_cell(cell, grid, size, size), 0).mask()
        np.testing.assert_array_equal((cells == cell).cpu(), fovea)

    read = sensor.sampled((cells == 3).expand(50, -1, -1), 0.02)
    readout = foveate.Observer(size, size, preset=Saccadic(grid)).readout_at(
        foveate.Fovea(3.5 * size / grid, 0)
    )
    assert read[:, cells == 3].all()
    assert float(read.sum()) / 50 == pytest.approx(readout.count, rel=0.01)


def test_the_rewards_are_ssim_less_mse_and_signed_confidence(photo):
    rough = photo // 32 * 32
    pair = planes(rough), planes(photo), None
    oracle = structural_similarity(rough, photo, channel_axis=2)
    assert float(fidelity.ssim(*pair[:2])) == pytest.approx(oracle, abs=1e-4)
    assert find_reward("ssim")(*pair) == fidelity.ssim(*pair[:2])
    assert float(find_reward("mse")(*pair)) == pytest.approx(
        -np.mean((rough / 255 - photo / 255) ** 2), rel=1e-4
    )
    verdict = Verdict(lambda _: torch.tensor([[0.25, 0.75]] * 2))
    assert verdict(None, None, torch.tensor([1, 0])).tolist() == [0.75, -0.75]


class Treasure:
    """Two cells are bright. Each earns a reward from when it is found, beside much luck."""

    def __init__(self, count):
        self.count = count

    def reset(self):
        self.bright = torch.rand(self.count, 16, device=DEVICE).argsort(1) < 2
        self.luck, self.found = (
            torch.randn(self.count, device=DEVICE),
            torch.zeros_like(self.bright),
        )

    def step(self, foveae):
        self.found = self.found | F.one_hot(foveae, 16).bool()
        state = F.interpolate(self.bright.view(-1, 1, 4, 4).float(), 28).expand(-1, 3, -1, -1)
        return state, self.luck + (self.found & self.bright).sum(1) + torch.randn_like(
            self.luck
        ) / 4


def test_the_actor_critic_finds_the_best_policy_of_a_toy_task():
    torch.manual_seed(0)
    lesson = SaccadeLesson(actor := Actor(4, width=2), Treasure(32), batch=32, glimpses=3)
    lesson.optimiser.rate.fill_(0.01)
    for _ in range(90):
        lesson.optimiser.step(lesson.loss())

    (world := Treasure(200)).reset()
    state, _ = world.step(torch.randint(16, (200,), device=DEVICE))
    for _ in range(2):
        logits = actor.eval()(state, world.found.float())
        world.step(logits.masked_fill(world.found, -torch.inf).argmax(1))
    # The best policy finds both in its two saccades, and a random one finds 19% of them.
    assert world.found[world.bright].float().mean() > 0.95


def run(*arguments):
    done = CliRunner().invoke(app, ["saccadic", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_commands_train_a_folder_that_the_presets_run(photo, tmp_path):
    for n in range(8):
        (folder := tmp_path / "signs" / str(n % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo[20 * n :][:50, :60]).save(folder / f"{n}.ppm")
    models, brief = tmp_path / "models", (tmp_path / "signs", "--minutes", 0.003, "--batch", 2)
    lstm, judge = models / "saccadic-convlstm.safetensors", models / "judge.safetensors"

    run("train-convlstm", *brief, "-o", lstm, "--widths", 4, 6, "--crop", 16)
    run("train-signs", *brief, "-o", judge, "--width", 4, "--no-export")
    actor = ["train-actor", *brief, "--signs", "--grid", 3, "--glimpses", 2, "--width", 2]
    actor += ["--convlstm", lstm, "--reward", judge, "--classes", 2, "--json"]
    report = json.loads(run(*actor, "-o", models / "saccadic-3x3.safetensors"))
    run("export", judge)

    assert len(report["classes"]) == 2
    marks = runtime.session(models / "saccadic-3x3.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(marks["foveate.classes"]) == report["classes"]
    card = (models / "saccadic-3x3.md").read_text("utf-8")
    assert "--reward judge.safetensors --classes 2" in card
    assert str(tmp_path) not in card
    result = foveate.classify(photo, models / "judge.onnx", None, Saccadic(3, 2), models=models)
    assert (len(result.glimpses), len(result.labels)) == (2, 3)
    pictures = planes(result.image).to(DEVICE), None, torch.tensor([result.labels[0].index])
    if DEVICE.type == "cpu":
        inside, outside = (find_reward(str(judge.with_suffix(s))) for s in (judge.suffix, ".onnx"))
        assert float(outside(*pictures)) == pytest.approx(result.labels[0].confidence)
        assert abs(inside(*pictures).item()) == pytest.approx(result.labels[0].confidence, abs=0.05)
    with pytest.raises(FoveateError, match="exists; choose a new name"):
        run("train-signs", *brief, "-o", judge)


def test_a_file_of_the_wrong_kind_is_refused(tmp_path):
    path = shutil.copy(foveate_weights.FOLDER / "saccadic-convlstm.safetensors", tmp_path)
    with pytest.raises(FoveateError, match="to hold a saccadic-actor"):
        load(path, Actor)
