import io

import cv2
import numpy as np
import pytest
from PIL import Image

from foveate.images.writer import encode


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (7, 65535), (3000, 5), (700, 301)])
def test_pillow_and_libpng_read_a_png_as_it_was_given(size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    for picture in (noise, noise[::-1, ::-1, ::-1], np.full_like(noise, 255)):
        file = encode(picture)
        Image.open(io.BytesIO(file)).verify()
        assert np.array_equal(Image.open(io.BytesIO(file)), picture)
        assert np.array_equal(cv2.imdecode(np.frombuffer(file, np.uint8), 1)[..., ::-1], picture)


def test_a_png_is_little_larger_than_pillows_own(photo):
    Image.fromarray(photo).save(theirs := io.BytesIO(), "png")
    assert len(encode(photo)) < 1.2 * theirs.tell()


def test_an_array_is_written_as_numpy_writes_it():
    noise = np.random.default_rng(0).integers(0, 256, (900, 700, 3), np.uint8)
    for picture in (noise, noise.swapaxes(0, 1), noise[0, :0]):
        np.save(theirs := io.BytesIO(), picture.copy())
        assert encode(picture, "npy") == theirs.getvalue()
