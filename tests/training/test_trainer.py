import pytest
import torch
from torch import nn

from foveate_training.dataset import LabelledPhotos, Photos
from foveate_training.devices import place
from foveate_training.optimiser import Optimiser
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.actor_critic import ActorCriticObjective, PhotoEnvironment
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.convlstm_objective import ConvLSTMObjective
from foveate_training.saccadic.rewards import find_reward
from foveate_training.saccadic.traffic_signs import SignNet, SignObjective
from foveate_training.superpixel.networks import PolicyNet, ReconstructorNet
from foveate_training.superpixel.policy_objective import PolicyObjective
from foveate_training.superpixel.reconstructor_objective import ReconstructorObjective
from foveate_training.superpixel.simulation import look
from foveate_training.teachers import TeacherDataset
from foveate_training.trainer import Duration, fit

CPU = torch.device("cpu")


class Regression:
    """The same batch at each step. It is interrupted after `limit` steps."""

    def __init__(self, limit=None):
        torch.manual_seed(0)
        self.network, self.inputs = nn.Conv2d(4, 16, 1), torch.randn(8, 4, 1, 1)
        self.optimiser, self.calls, self.limit = Optimiser(self.network), 0, limit

    def loss(self):
        if self.calls == self.limit:
            raise KeyboardInterrupt
        self.calls += 1
        return (self.network(self.inputs) - 1).square().mean()


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    duration, checkpoint = Duration(steps=20), tmp_path / "broken.pt"
    fit(whole := Regression(), duration, 0.1, tmp_path / "whole.pt")
    with pytest.raises(KeyboardInterrupt):
        fit(Regression(limit=12), duration, 0.1, checkpoint)

    resumed, finished = Regression(), Regression()
    assert fit(resumed, duration, 0.1, checkpoint) == 20
    assert fit(finished, duration, 0.1, checkpoint) == 20

    assert (whole.calls, resumed.calls, finished.calls) == (20, 10, 0)
    for each in (resumed, finished):
        torch.testing.assert_close(each.network.state_dict(), whole.network.state_dict())


def test_a_run_in_minutes_ends_when_they_are_spent(tmp_path, monkeypatch):
    objective = Regression()
    monkeypatch.setattr("foveate_training.trainer.time.monotonic", lambda: 10 * objective.calls)
    assert fit(objective, Duration(minutes=2), 0.1, tmp_path / "run.pt") == 12


def test_every_objective_makes_its_tensors_on_the_device_that_it_was_given(photos):
    """A tensor made without a device lands on `meta`, and fails as it would on a GPU."""
    pictures = Photos(photos, 112, 4, print, CPU)
    taught = TeacherDataset(Photos(photos, 64, 4, print, CPU), ["resnet18.tv_in1k"], 64)
    labelled = LabelledPhotos(pictures, dict.fromkeys(pictures.paths, 0), 2, signs=False)
    policy, reconstructor, convlstm, actor, signs = (
        place(each, CPU)
        for each in (PolicyNet(), ReconstructorNet(), ConvLSTM(), Actor(2, 2), SignNet(2, 2, 1))
    )
    environment = PhotoEnvironment(labelled, convlstm, find_reward("ssim", CPU), 2, 0.02)
    objectives = [
        PolicyObjective(policy, taught, reconstructor),
        ReconstructorObjective(reconstructor, taught, lambda x: look(x, policy)[-1], 64),
        ConvLSTMObjective(convlstm, pictures, 2, 16),
        ActorCriticObjective(actor, environment, 2, 2, CPU),
        SignObjective(signs, labelled),
    ]
    with torch.device("meta"):
        losses = [objective.loss() for objective in objectives]
    assert all(loss.isfinite() for loss in losses)
