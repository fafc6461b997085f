import copy
import pickle

import numpy as np
import pytest
import skimage.data
import timm
import torch
import torchvision
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2

import foveate
from foveate import Foveate, FoveateError
from foveate.images import read_scene

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FORMS = {
    "bytes": lambda scene: scene,
    "16 bits": lambda scene: scene.astype(np.uint16) * 257,
    "doubles": lambda scene: scene / 255,
    "halves": lambda scene: (scene / 255).astype(np.float16),
    "bits": lambda scene: scene[..., 0] > 127,
    "grey": lambda scene: scene[..., 0],
    "one channel": lambda scene: scene[..., :1],
    "alpha": lambda scene: np.dstack((scene, np.full(scene.shape[:2], 255, np.uint8))),
    "planes": lambda scene: scene.transpose(2, 0, 1),
    "strided": lambda scene: scene[::-1, ::2],
    "one pixel": lambda scene: scene[:1, :1],
    "batch": lambda scene: np.stack((scene, scene[::-1])),
    "tensor": lambda scene: torch.tensor(scene).permute(2, 0, 1),
    "float tensor": lambda scene: torch.tensor(scene).permute(2, 0, 1) / 255,
    "bfloat16": lambda scene: (torch.tensor(scene).permute(2, 0, 1) // 255).bfloat16(),
    "tensor batch": lambda scene: torch.tensor(scene).permute(2, 0, 1).expand(2, -1, -1, -1),
    "v2 image": lambda scene: tv_tensors.Image(scene.transpose(2, 0, 1).copy()),
}


@pytest.mark.parametrize("form", FORMS)
def test_what_goes_in_comes_out(scenes, form):
    given = FORMS[form](scenes[0])
    whole, foveated = Foveate(1)(given), Foveate(0.1)(given)
    assert (whole == given).all()
    assert type(foveated) is type(given)
    assert (foveated.shape, foveated.dtype) == (given.shape, given.dtype)


def test_it_is_the_one_loop_and_counts_what_it_reads(scenes):
    step, results = Foveate(0.2), [foveate.reconstruct(scene, 0.2) for scene in scenes]
    pictures = step([Image.fromarray(scene) for scene in scenes])
    planes = step(torch.tensor(np.stack(scenes)).permute(0, 3, 1, 2) / 255)
    for picture, tensor, result in zip(pictures, planes, results, strict=True):
        assert np.array_equal(picture, result.image)
        assert np.array_equal(read_scene(tensor), result.image)
    assert step.pixels_read == 2 * sum(result.pixels_read for result in results)


def test_grey_pictures_stay_grey_and_other_modes_become_rgb(scenes):
    pictures = [Image.fromarray(scenes[0]).convert(mode) for mode in ("L", "P", "RGBA", "CMYK")]
    assert [picture.mode for picture in Foveate()(pictures)] == ["L", "RGB", "RGB", "RGB"]


def test_a_seed_is_the_librarys_and_without_one_images_draw_apart():
    dark, light = np.full((2, 32, 32, 3), np.reshape([100, 101], (2, 1, 1, 1)), np.uint8)
    seeded, unseeded = Foveate(1, seed=3, noise=8), Foveate(1, noise=8)
    assert np.array_equal(seeded(dark), foveate.reconstruct(dark, 1, seed=3, noise=8).image)
    assert np.array_equal(unseeded(dark), unseeded(dark))
    assert (unseeded(dark) + 1 == unseeded(light)).mean() < 0.2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Foveate(7), "budget"),
        (lambda: Foveate(preset="owl"), "unknown preset"),
        (lambda: Foveate()("photo.jpg"), "foveate.reconstruct"),
        (lambda: Foveate()(torch.full((3, 8, 8), -2.0)), "before the normalisation"),
        (lambda: Foveate().insert_into(lambda image: image), "cannot see the steps"),
        (
            lambda: Foveate().insert_into(v2.Compose([v2.Normalize(MEAN, STD), v2.Resize(8)])),
            "Resize after its normalisation",
        ),
        (lambda: Foveate().wrap(torch.nn.Identity())(torch.full((1, 3, 8, 8), 900.0)), "mean"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(FoveateError, match=cause):
        call()


def test_targets_pass_through_a_v2_compose(scenes):
    image, mask = Image.fromarray(scenes[0]), tv_tensors.Mask(torch.ones(64, 64))
    compose = v2.Compose([v2.CenterCrop(32), Foveate()])
    expected = compose(image)
    assert compose(image, 7) == compose((image, 7)) == (expected, 7)
    sample = compose({"image": image, "mask": mask})
    assert sample["image"] == expected
    assert sample["mask"].equal(torch.ones(32, 32))


@pytest.mark.parametrize(
    "transform",
    [
        transforms.Compose(
            [
                transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)]),
                transforms.ToTensor(),
                transforms.Normalize(MEAN, STD),
            ]
        ),
        v2.Compose(
            [
                *(v2.Resize(256), v2.CenterCrop(224), v2.ToImage()),
                *(v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)),
            ]
        ),
        timm.data.create_transform(224),
        torchvision.models.ResNet18_Weights.DEFAULT.transforms(),
    ],
    ids=["v1", "v2", "timm", "weights"],
)
def test_both_helpers_foveate_what_the_classifier_would_see(transform):
    photo, step = Image.fromarray(skimage.data.coffee()), Foveate()
    plain = transform(photo)
    scene = plain * torch.tensor(STD).view(3, 1, 1) + torch.tensor(MEAN).view(3, 1, 1)
    expected = v2.Normalize(MEAN, STD)(v2.ToImage()(foveate.reconstruct(scene).image) / 255)

    assert step.insert_into(transform)(photo).allclose(expected, atol=1e-5)
    assert step.wrap(torch.nn.Identity())(plain[None])[0].allclose(expected, atol=1e-5)
    assert step.totals.scene_pixels == 2 * 224 * 224
    assert transform(photo).equal(plain)


def test_a_wrapped_model_is_undone_by_its_own_statistics():
    model = torch.nn.Identity()
    model.pretrained_cfg = {"mean": (0.5,) * 3, "std": (0.5,) * 3}
    batch = (torch.randint(256, (2, 3, 16, 16), generator=torch.manual_seed(0)) / 127.5 - 1).half()
    assert Foveate(1).wrap(model)(pixel_values=batch).allclose(batch, atol=1e-3)


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*multi-threaded")
@pytest.mark.parametrize("start", ["fork", "forkserver", "spawn"])
def test_workers_give_the_same_pictures_and_their_reads_are_counted(scenes, start):
    step = Foveate(noise=4)
    expected, read = step(scenes), step.pixels_read  # so the parent holds sessions already
    loader = DataLoader(scenes, None, num_workers=2, collate_fn=step, multiprocessing_context=start)
    assert np.array_equal(list(loader), expected)
    assert step.pixels_read == 2 * read


def test_a_copy_counts_on_by_itself(scenes):
    (step := Foveate())(scenes[0])
    for other in (copy.deepcopy(step), pickle.loads(pickle.dumps(step))):
        other(scenes[0])
        assert (other.totals.frames, step.totals.frames) == (2, 1)


@pytest.mark.parametrize("fault", ["noise", "shake"])
def test_a_cameras_bad_option_is_refused_where_the_pipeline_is_built(fault):
    with pytest.raises(ValueError, match=fault):
        Foveate(**{fault: -1})
