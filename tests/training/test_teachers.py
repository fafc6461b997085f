import pytest
import torch
from transformers import ViTConfig, ViTForImageClassification

from foveate import FoveateError
from foveate_training.dataset import Photos
from foveate_training.export import write_card
from foveate_training.superpixel.networks import PolicyNet
from foveate_training.teachers import TeacherDataset
from foveate_training.weights import Run

UNIT = (0, 0, 0), (1, 1, 1)
MINE = "tests.training.users_models"


@pytest.fixture
def vit(tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "patch_size": 4}
    model = ViTForImageClassification(ViTConfig(image_size=28, num_hidden_layers=2, **sizes))
    model.save_pretrained(tmp_path / "vit")
    return str(tmp_path / "vit")


@pytest.mark.parametrize("name", ["LeNet", "grey", "flat", None])
def test_any_torch_classifier_gives_features_and_gradients_at_any_size(photos, device, vit, name):
    name = f"{MINE}:{name}" if name else vit
    data = TeacherDataset(Photos(photos, 28, 4, print, device), [name], 160, UNIT)
    (teacher,), crops = data.teachers, data.crops(2, 160).requires_grad_()

    stages = teacher.features(crops)
    (through_features,) = torch.autograd.grad(stages[-1].sum(), crops)
    strength, gradient = teacher.saliency(crops)

    assert [(len(stage), stage.dim()) for stage in stages] == 4 * [(2, 4)]
    assert crops.shape[2:] == strength.shape[2:] == (32, 32)
    for each in (through_features, gradient):
        assert each[..., :28, :28].any()
        assert not each[..., 28:, :].any()


def test_a_teacher_of_another_size_says_which_flag_to_give(photos, device):
    with pytest.raises(FoveateError, match="--size"):
        TeacherDataset(Photos(photos, 64, 4, print, device), [f"{MINE}:LeNet"], 160, UNIT)


@pytest.mark.parametrize(
    ("command", "teachers", "added"),
    [
        ("foveate train photos", ["a", "b"], " --teacher a --teacher b"),
        ("foveate train photos --teacher a", ["a"], ""),
        ("foveate saccadic train-actor photos", ["a"], " --reward a"),
    ],
)
def test_a_cards_command_names_its_teachers(tmp_path, command, teachers, added):
    (network := PolicyNet()).runs.append(Run(command, 2, "", 1, "a CPU", teachers))
    write_card(network, tmp_path / "policy.onnx", "")
    assert f"`{command}{added}`" in (tmp_path / "policy.md").read_text()
