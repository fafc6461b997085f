import numpy as np
import pytest
import skimage.data
from PIL import Image
from torchvision import transforms

from foveate.images.framing import frame


@pytest.mark.parametrize("scene", [skimage.data.coffee(), skimage.data.chelsea().swapaxes(0, 1)])
def test_framing_equals_torchvisions_resize_and_crop(scene):
    usual = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
    np.testing.assert_allclose(frame(scene, 224), usual(Image.fromarray(scene)), atol=1)


def test_a_scene_of_the_right_size_is_left_alone(photo):
    assert frame(photo, 224) is photo


def test_squashing_resizes_both_sides():
    usual = transforms.Compose([transforms.Resize((256, 256)), transforms.CenterCrop(224)])
    scene = skimage.data.coffee()
    np.testing.assert_allclose(
        frame(scene, 224, squash=True), usual(Image.fromarray(scene)), atol=1
    )
