import copy
import pickle
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from torch import nn
from torchvision.transforms import v2

from foveate import Foveate, FoveateError
from foveate.evaluation.fidelity import mse
from foveate.integrations import batches
from foveate.ledger import Totals
from tests.tasks.digits import STATISTICS


@pytest.fixture
def batch(scenes):
    return torch.tensor(np.stack(scenes)).permute(0, 3, 1, 2) / 255


def test_it_is_a_module_that_adds_nothing_to_a_checkpoint(batch):
    model = nn.Sequential(step := Foveate(), nn.Flatten())
    assert isinstance(step, Foveate)
    assert not model.state_dict()
    for each in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert each.eval()(batch).equal(step(batch).flatten(1))


def test_wrapping_leaves_a_checkpoint_as_it_was():
    def network():
        return nn.Sequential(nn.Conv2d(3, 2, 1), nn.BatchNorm2d(2))

    model, wrapped = network(), Foveate().wrap(network())
    assert list(wrapped.state_dict()) == list(model.state_dict())
    assert list(dict(wrapped.named_parameters())) == list(dict(model.named_parameters()))
    wrapped.load_state_dict(model.state_dict())
    (outer := nn.Sequential(Foveate().wrap(network()))).load_state_dict(
        nn.Sequential(model).state_dict()
    )
    assert all(next(each.parameters()).equal(model[0].weight) for each in (wrapped, outer))


@pytest.mark.parametrize("resized", [False, True])
@pytest.mark.parametrize("name", STATISTICS)
def test_wrap_finds_the_normalisation_of_a_model_that_states_none(batch, name, resized):
    scenes = F.interpolate(batch, 72, mode="bicubic") if resized else batch
    normalise, step = v2.Normalize(*STATISTICS[name]), Foveate()
    wrapped = step.wrap(nn.Identity())
    found = wrapped(normalise(scenes))
    assert (wrapped.normalisation.mean, wrapped.normalisation.std) == STATISTICS[name]
    assert resized or found.allclose(normalise(step(scenes)), atol=1e-4)


def test_wrap_does_not_take_a_bright_batch_in_minus_1_to_1_for_one_in_0_to_1(batch):
    (wrapped := Foveate().wrap(nn.Identity()))((128 + (127 * batch).round()) / 127.5 - 1)
    assert wrapped.normalisation.mean == (0.5,) * 3


def test_wrap_does_not_guess_at_an_unusual_normalisation(batch):
    statistics = (0.34, 0.31, 0.32), (0.37, 0.36, 0.37)
    inputs = v2.Normalize(*statistics)(batch)
    with pytest.raises(FoveateError, match="mean and std"):
        Foveate().wrap(nn.Identity())(inputs)
    assert Foveate(1).wrap(nn.Identity(), *statistics)(inputs).allclose(inputs, atol=1e-5)


def test_in_a_segmentation_preset_the_camera_sees_what_the_model_does():
    weights = torchvision.models.segmentation.FCN_ResNet50_Weights.DEFAULT
    preset, photo = weights.transforms(resize_size=64), Image.fromarray(skimage.data.coffee())
    assert Foveate(1).insert_into(preset)(photo).allclose(preset(photo), atol=1e-5)
    (step := Foveate(0.1)).insert_into(preset)(photo)
    assert step.pixels_read == 64 * 96 // 10


def test_a_resize_after_the_normalisation_is_found_under_any_name():
    steps = v2.Normalize(*STATISTICS["0..1"]), v2.Lambda(lambda image: image[:, ::2, ::2])
    with pytest.raises(FoveateError, match="Lambda after its normalisation"):
        Foveate().insert_into(v2.Compose(steps))


def test_the_overshoot_of_a_bicubic_resize_is_clipped(batch):
    resized = v2.Resize(96, v2.InterpolationMode.BICUBIC)((batch[0] > 0.5).float())
    assert resized.max() > 1.1
    assert Foveate()(resized).equal(Foveate()(resized.clamp(0, 1)))


@pytest.mark.parametrize(("budget", "width"), [(0.03, 64), (0.1, 40), (0.3, 64), (0.7, 64)])
def test_a_batch_in_torch_reads_as_the_camera_does_and_gives_as_good_pictures(batch, budget, width):
    scenes = (255 * batch[..., :width]).byte()
    fast, exact = Foveate(budget, in_torch=True), Foveate(budget)
    state = torch.get_rng_state()

    ours, theirs = fast(scenes), exact(scenes)

    assert torch.get_rng_state().equal(state)
    assert (ours.dtype, ours.shape) == (scenes.dtype, scenes.shape)
    assert not ours.equal(theirs)
    assert fast.totals.rows == pytest.approx(exact.totals.rows, rel=0.05)
    assert fast.totals.glimpses == pytest.approx(exact.totals.glimpses, abs=1)
    assert replace(fast.totals, rows=0, glimpses=0) == replace(exact.totals, rows=0, glimpses=0)
    error, usual = (mse(each.numpy(), scenes.numpy()) for each in (ours, theirs))
    assert error == pytest.approx(usual, rel=0.1)
    assert mse(ours.numpy(), theirs.numpy()) < error / 3


def test_a_batch_in_torch_keeps_its_form_and_other_cameras_go_image_by_image(batch):
    step, grey = Foveate(in_torch=True), batch[:, :1].half()
    found = step(grey)
    assert (found.dtype, found.shape) == (torch.half, grey.shape)
    assert step(grey.expand(-1, 3, -1, -1)).equal(found.expand(-1, 3, -1, -1))
    assert Foveate(noise=2, in_torch=True)(batch).equal(Foveate(noise=2)(batch))
    with pytest.raises(FoveateError, match="before the normalisation"):
        step(4 * batch - 2)


def test_a_batch_in_torch_stays_on_its_device(monkeypatch):
    """A tensor of the device "meta" has no values, so nothing of it can be copied or counted."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(batches, "_totals", lambda *_: Totals())
    pictures = Foveate()(torch.empty(2, 3, 32, 40, dtype=torch.uint8, device="meta"))
    assert (pictures.device.type, pictures.shape) == ("meta", (2, 3, 32, 40))
