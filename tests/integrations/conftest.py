import numpy as np
import pytest
import skimage.data
from PIL import Image

from foveate.images.framing import frame


@pytest.fixture(scope="session")
def scenes():
    """Three small photographs."""
    photos = skimage.data.astronaut(), skimage.data.coffee(), skimage.data.chelsea()
    return [frame(photo, 64) for photo in photos]


@pytest.fixture
def folder(scenes, tmp_path):
    """Eighteen different images, in the classes 0, 1 and 2: reddish, greenish and bluish."""
    for n in range(18):
        (label := tmp_path / "photos" / str(n % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.roll(scenes[n % 3], n % 3, 2)).rotate(5 * n).save(label / f"{n}.png")
    return tmp_path / "photos"
