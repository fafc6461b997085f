import copy
import json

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
from foveate_training.devices import best_device, place
from foveate_training.saccadic import train_presets
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.actor_critic import ActorCriticObjective
from foveate_training.saccadic.convlstm import ALIGNMENT, ConvLSTM
from foveate_training.saccadic.rewards import ClassifierReward, find_reward, ssim
from foveate_training.saccadic.sensor import cell_map, random_reads, sampled
from foveate_training.saccadic.unet import Fill, SparseReconstructorNet
from foveate_training.weights import load_weights

DEVICE = best_device()


def planes(picture):
    return torch.from_numpy(picture.copy()).permute(2, 0, 1)[None].float()


def shipped(name, kind):
    return load_weights(foveate_weights.FOLDER / f"{name}.safetensors", kind).eval()


def test_the_papers_convlstm_has_its_19k_parameters():
    assert sum(parameter.numel() for parameter in ConvLSTM().parameters()) // 1000 == 19


@pytest.mark.parametrize("grid", [4, 7])
@torch.no_grad()
def test_an_episode_in_onnx_runtime_is_the_episode_in_torch(photo, grid):
    network, actor = (
        shipped("saccadic-convlstm", ConvLSTM),
        shipped(f"saccadic-{grid}x{grid}", Actor),
    )
    result = foveate.reconstruct(
        scene := photo[::2, ::2], preset=Saccadic(grid, max(grid, 5), networks="convlstm")
    )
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
    pasted = visited[0, cell_map(along[:, None], along, 112, grid)] > 0
    picture = torch.where(pasted, planes(scene), picture.clamp(0, 255))
    assert (picture - planes(result.image)).abs().max() < 0.6


@torch.no_grad()
def test_padding_channels_for_a_gpu_changes_no_value(photo, monkeypatch):
    network, scene = ConvLSTM(), planes(photo[:20, :20])
    inputs = network.encoded(scene), torch.rand(20, 20) < 0.2, network.blank(scene)
    pictures = []
    for alignment in (1, 8):
        monkeypatch.setitem(ALIGNMENT, "cpu", alignment)
        pictures.append(network(*inputs)[0])
    torch.testing.assert_close(*pictures, atol=0.01, rtol=0)


@pytest.mark.parametrize(("size", "grid"), [(224, 4), (224, 7), (101, 7)])
def test_trainings_sensor_is_the_cameras(size, grid):
    torch.manual_seed(0)
    along = torch.arange(size, device=DEVICE)
    cells = cell_map(along[:, None], along, size, grid)
    for cell in range(grid**2):
        fovea = Sparse(size, size, Window.of_cell(cell, grid, size, size), 0).mask()
        np.testing.assert_array_equal((cells == cell).cpu(), fovea)

    read = sampled((cells == 3).expand(50, -1, -1), 0.02)
    readout = foveate.Observer(size, size, preset=Saccadic(grid)).readout_at(
        foveate.Fovea(3.5 * size / grid, 0)
    )
    assert read[:, cells == 3].all()
    assert float(read.sum()) / 50 == pytest.approx(readout.count, rel=0.01)


@pytest.mark.parametrize(("progress", "low", "high"), [(0, 0.04, 0.09), (0.999, 0.27, 0.41)])
def test_a_random_episode_reads_about_what_the_presets_do(progress, low, high):
    torch.manual_seed(0)
    read = random_reads(torch.zeros(100, 3, 56, 56), 56, torch.full((100, 1, 1, 1), progress))
    assert low < read.float().mean() < high


@torch.no_grad()
def test_the_presets_picture_in_onnx_runtime_is_the_picture_in_torch(photo):
    result = foveate.reconstruct(photo, preset="saccadic-7x7")
    read = torch.tensor(np.any([each.readout.mask() for each in result.glimpses], 0))[None, None]
    picture = shipped("sparse-reconstructor", SparseReconstructorNet)(planes(photo) * read, read)
    assert (picture.clamp(0, 255) - planes(result.image)).abs().mean() < 1.5


def test_the_fill_is_flat_on_a_flat_scene_and_grey_with_no_samples():
    torch.manual_seed(0)
    read, fill = (torch.rand(1, 1, 64, 64) < 0.02).float(), Fill(levels=4)
    assert (fill(torch.cat((200 * read.expand(1, 3, -1, -1), read), 1)) - 200).abs().max() < 1
    assert (fill(torch.zeros(1, 4, 64, 64)) - 128).abs().max() < 0.01


def test_training_writes_the_two_networks_that_the_presets_run(
    photos, photo, tmp_path, monkeypatch
):
    monkeypatch.setattr(train_presets, "CALIBRATION_EXAMPLES", 4)
    line = "--preset saccadic --steps 2 --size 48 --teacher resnet18.tv_in1k"
    arguments = ["train", str(photos), "-o", str(output := tmp_path / "mine"), *line.split()]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert "7×7, learned" in done.stdout
    assert foveate.Models(output).checked().manifest.keys() == {
        "sparse-policy",
        "sparse-reconstructor",
    }
    mine, ours = (
        foveate.reconstruct(photo, preset=Saccadic(saccades="centre"), models=each).image
        for each in (output, None)
    )
    assert 0 < np.abs(mine.astype(int) - ours).mean() < 3


def test_the_rewards_are_ssim_less_mse_and_signed_confidence(photo):
    rough = photo // 32 * 32
    pair = planes(rough), planes(photo), None
    oracle = structural_similarity(rough, photo, channel_axis=2)
    assert float(ssim(*pair[:2])) == pytest.approx(oracle, abs=1e-4)
    assert find_reward("ssim", DEVICE)(*pair) == ssim(*pair[:2])
    assert float(find_reward("mse", DEVICE)(*pair)) == pytest.approx(
        -np.mean((rough / 255 - photo / 255) ** 2), rel=1e-4
    )
    reward = ClassifierReward(lambda _: torch.tensor([[0.25, 0.75]] * 2))
    assert reward(None, None, torch.tensor([1, 0])).tolist() == [0.75, -0.75]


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
    objective = ActorCriticObjective(actor := Actor(4, width=2), Treasure(32), 32, 3, DEVICE)
    objective.optimiser.rate.fill_(0.01)
    for _ in range(90):
        objective.optimiser.step(objective.loss())

    (world := Treasure(200)).reset()
    state, _ = world.step(torch.randint(16, (200,), device=DEVICE))
    for _ in range(2):
        logits = actor.eval()(state, world.found.float())
        world.step(logits.masked_fill(world.found, -torch.inf).argmax(1))
    # The best policy finds both in its two saccades, and a random one finds 19% of them.
    assert world.found[world.bright].float().mean() > 0.95


@pytest.mark.parametrize("width", range(1, 9))
def test_a_narrow_actor_has_the_gradients_of_double_precision(width):
    """Some of torch's channels-last kernels corrupt memory when there are few channels."""
    torch.manual_seed(0)
    actor, state = Actor(3, width), torch.rand(4, 3, 28, 28)
    torch.nn.init.normal_(actor.body[-1].weight)
    oracle = copy.deepcopy(actor).double()
    planes = actor.planes(state, torch.eye(4, 9))
    place(actor, torch.device("cpu")).body(planes).square().sum().backward()
    oracle.body(planes.double()).square().sum().backward()
    for ours, theirs in zip(actor.body.parameters(), oracle.body.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() <= 0.02 * theirs.grad.norm() + 1e-3


def run(*arguments):
    done = CliRunner().invoke(app, ["saccadic", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_commands_train_a_folder_that_the_presets_run(photo, tmp_path):
    for n in range(8):
        (folder := tmp_path / "signs" / str(n % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo[20 * n :][:50, :60]).save(folder / f"{n}.ppm")
    models, brief = tmp_path / "models", (tmp_path / "signs", "--steps", 2, "--batch", 2)
    lstm, judge = models / "saccadic-convlstm.safetensors", models / "judge.safetensors"

    run("train-convlstm", *brief, "-o", lstm, "--widths", 4, 6, "--crop", 16)
    run("train-signs", *brief, "-o", judge, "--width", 4, "--no-export")
    actor = ["train-actor", *brief, "--signs", "--grid", 3, "--glimpses", 2, "--width", 2]
    actor += ["--convlstm", lstm, "--reward", judge, "--classes", 2, "--json"]
    report = json.loads(run(*actor, "-o", models / "saccadic-3x3.safetensors"))
    run("export", judge)

    assert (report["steps"], len(report["classes"])) == (2, 2)
    assert foveate.Models(models).checked().manifest["judge"]["role"] == "sign-classifier"
    assert not list(models.glob("*.checkpoints"))
    marks = runtime.session(models / "saccadic-3x3.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(marks["foveate.classes"]) == report["classes"]
    card = (models / "saccadic-3x3.md").read_text("utf-8")
    assert "train-actor signs --steps 2 --grid 3" in card
    assert "--reward judge.safetensors --classes 2" in card
    assert str(tmp_path) not in card
    result = foveate.classify(photo, models / "judge.onnx", None, Saccadic(3, 2), models=models)
    assert (len(result.glimpses), len(result.labels)) == (2, 3)
    pictures = planes(result.image).to(DEVICE), None, torch.tensor([result.labels[0].index])
    if DEVICE.type == "cpu":
        inside, outside = (
            find_reward(str(judge.with_suffix(s)), DEVICE) for s in (judge.suffix, ".onnx")
        )
        assert float(outside(*pictures)) == pytest.approx(result.labels[0].confidence)
        assert abs(inside(*pictures).item()) == pytest.approx(result.labels[0].confidence, abs=0.05)
    with pytest.raises(FoveateError, match="exists; choose a new name"):
        run("train-signs", *brief, "-o", judge)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train-convlstm --widths 3 8", "widths must be 4 to 256"),
        ("train-signs --steps 0", "above 0"),
        (f"train-signs --seed {2**64}", "seed must be"),
        ("train-actor --glimpses 17", "must be 2 to 16"),
        ("train-actor --start saccadic-convlstm.safetensors", "to hold a saccadic-actor"),
    ],
)
def test_a_bad_run_is_refused(photos, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(foveate_weights.FOLDER)
    with pytest.raises(FoveateError, match=cause):
        run(*line.split(), photos, "-o", tmp_path / "new.safetensors")
