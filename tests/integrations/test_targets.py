import numpy as np
import pytest
import skimage.data
import torch
from PIL import ExifTags, Image
from torch.utils.data import default_collate
from torchvision import tv_tensors
from torchvision.transforms import v2

from foveate import Foveate, FoveateError

PHOTO = Image.fromarray(skimage.data.coffee()[100:190, 200:350])
CLASSES = np.zeros((90, 150), np.uint8)
CLASSES[20:60, 50:90], CLASSES[65:80, 70:100] = 1, 2
USUAL = v2.Compose([v2.Resize(36), v2.CenterCrop(32)])


@pytest.mark.parametrize("mode", ["L", "P", "I", "RGB"])
def test_a_mask_keeps_its_classes(mode):
    mask, step = Image.fromarray(CLASSES).convert(mode), Foveate()
    assert step((PHOTO, mask)) == step(PHOTO, mask) == (step(PHOTO), mask)
    assert step((np.array(PHOTO), CLASSES))[1] is CLASSES


def test_several_images_are_all_foveated_and_a_loaders_labels_are_not():
    step, crops = Foveate(), v2.FiveCrop(32)(PHOTO)
    assert step(crops) == tuple(step(list(crops))) != crops
    batch = v2.functional.to_image(PHOTO)[None]
    pictures, labels = step([batch, torch.tensor([7])])
    assert (pictures.equal(batch), labels.tolist()) == (False, [7])


@pytest.mark.parametrize("mask", [torch.tensor(CLASSES).long(), torch.tensor(CLASSES)[None] / 255])
def test_a_mask_in_a_list_or_from_a_loader_is_no_second_image(mask):
    step, sample = Foveate(), [v2.functional.to_image(PHOTO).data / 255, mask]
    for given in (sample, default_collate([sample] * 2), [PHOTO, Image.fromarray(CLASSES)]):
        image, target = step(given)
        assert target is given[1]
        assert not np.array_equal(image, given[0])


def test_with_size_masks_and_boxes_follow_the_image_as_in_torchvision():
    boxes = tv_tensors.BoundingBoxes([[50.0, 20, 90, 60]], format="XYXY", canvas_size=(90, 150))
    mask = tv_tensors.Mask(CLASSES)
    target = {
        "boxes": boxes,
        "masks": mask,
        "labels": torch.tensor([1]),
        "plain": CLASSES[..., None],
    }

    image, found, drawn = Foveate(size=32)(PHOTO, target, Image.fromarray(CLASSES))

    assert (image.size, found["boxes"].canvas_size) == ((32, 32), (32, 32))
    assert found["boxes"].equal(USUAL(boxes))
    assert type(found["masks"]) is tv_tensors.Mask
    rows, columns = np.nonzero(found["masks"].numpy() == 1)
    corners = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert corners == found["boxes"][0].tolist()
    assert np.array_equal(drawn, found["masks"])
    assert np.array_equal(drawn, found["plain"][..., 0])
    assert found["labels"].tolist() == [1]


@pytest.mark.parametrize(
    "target",
    [torch.ones(2, 4), [{"bbox": [1, 2, 3, 4]}], [[1, 2, 3, 4]], (1, 2, 3, 4), np.arange(4)],
)
def test_with_size_boxes_of_unknown_form_are_refused(target):
    with pytest.raises(FoveateError, match="cannot follow the image"):
        Foveate(size=32)(PHOTO, target)


def test_an_image_with_targets_is_not_turned_away_from_them(tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    PHOTO.save(tmp_path / "turned.jpg", exif=exif)
    with Image.open(tmp_path / "turned.jpg") as photo:
        assert Foveate()(photo, CLASSES)[0].size == CLASSES.shape[::-1]
