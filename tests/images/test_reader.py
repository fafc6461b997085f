"""What only the library can be given. tests/test_inputs.py has the files of every interface."""

import io
import os
import sys
import tempfile
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import foveate
from foveate.errors import FoveateError, ImageError, MissingExtraError
from foveate.images import read_scene
from tests.images.samples import BAD, GOOD


def scene_of(source):
    return foveate.reconstruct(source, budget=1).image


@pytest.mark.parametrize(
    "convert",
    [
        Image.fromarray,
        lambda a: a / 255,
        lambda a: (a / 255).astype(np.float16),
        lambda a: a.transpose(2, 0, 1),
        lambda a: a.repeat(2, 1)[:, ::2],
        lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
        lambda a: torch.tensor(a).permute(2, 0, 1),
        lambda a: (torch.tensor(a).permute(2, 0, 1) / 255).requires_grad_(),
    ],
)
def test_every_form_of_array_gives_the_same_result(photo, convert):
    np.testing.assert_array_equal(
        foveate.reconstruct(convert(photo)).image, foveate.reconstruct(photo).image
    )


def test_grey_arrays_become_rgb_and_clear_pixels_white(photo):
    for grey in (photo[..., 0], photo[..., :1], photo[None, ..., 0]):
        np.testing.assert_array_equal(scene_of(grey), photo[..., [0, 0, 0]])
    assert (scene_of(np.zeros((5, 6, 4), np.uint8)) == 255).all()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (io.StringIO("photo.jpg"), "open as text"),
        ("no\0name.jpg", "cannot open"),
        (".", "directory"),
        (None, "not an image"),
        ("no-such-file.jpg", "No such file"),
        (np.zeros((0, 5, 3), np.uint8), "empty"),
        (np.zeros((2, 8, 8, 3), np.uint8), "H×W"),
        (np.zeros((8, 8, 3), np.int64), "int64"),
        (np.full((8, 8, 3), -1.2), "before the normalisation"),
        (np.full((8, 8, 3), np.nan), "NaN"),
    ],
)
def test_what_is_no_image_is_refused_by_name(source, cause):
    with pytest.raises(ImageError, match=cause):
        scene_of(source)


def test_an_open_file_is_read_and_left_open(photo, png):
    with tempfile.NamedTemporaryFile() as file:
        file.write(png)
        file.seek(0)
        np.testing.assert_array_equal(scene_of(file), photo)
        assert not file.closed


def test_a_pipe_is_read_by_its_path():
    reading, writing = os.pipe()
    os.write(writing, GOOD["33x3"].file)
    os.close(writing)
    np.testing.assert_array_equal(scene_of(f"/dev/fd/{reading}"), GOOD["33x3"].scene)
    os.close(reading)


@pytest.mark.parametrize("name", ["a 16-bit colour key", "a 4-bit grey key", "16-bit colour .ppm"])
def test_an_open_image_reads_the_same_twice(name):
    image = Image.open(io.BytesIO(GOOD[name].file))
    for _ in range(2):
        np.testing.assert_array_equal(scene_of(image), GOOD[name].scene)


@pytest.mark.parametrize("mode", Image.MODES)
def test_a_white_image_of_any_mode_is_white_or_is_refused_by_name(mode):
    white = {"F": 1.0, "CMYK": 0, "HSV": (0, 0, 255), "LAB": (255, 128, 128)}
    white |= {"YCbCr": (255, 128, 128), "La": (0, 0), "PA": (0, 0), "RGBa": (0, 0, 0, 0)}
    colour = white.get(mode, 65535 if mode.startswith("I") else "white")
    image = Image.new(mode, (5, 6), colour)
    if mode == "I":
        with pytest.raises(ImageError, match="no known range"):
            scene_of(image)
    else:
        assert scene_of(image).min() >= 254


def test_an_open_image_that_is_cut_short_or_closed_is_named(tmp_path):
    (path := tmp_path / "cut.jpg").write_bytes(BAD["JPEG cut and closed"].file)
    with Image.open(path) as image, pytest.raises(ImageError, match="cut short"):
        foveate.Foveate()(image)
    with Image.open(path) as image:
        pass
    with pytest.raises(ImageError, match="closed"):
        foveate.Foveate()(image)


def test_a_chunk_that_claims_gigabytes_is_given_none():
    file = GOOD["1x1"].file
    tracemalloc.start()
    try:
        read_scene(file[:33] + b"\x7f" + file[34:])
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_heic_without_its_extra_says_what_sender_and_installer_can_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(MissingExtraError, match=r"to JPEG or PNG.*pip install \"\.\[heif\]\""):
        scene_of(GOOD["HEIF"].file)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.sampled_from(sorted(GOOD)), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_refused_or_gives_a_scene(name, at, patch):
    file = GOOD[name].file
    with suppress(FoveateError):
        scene = read_scene(file[:at] + patch + file[at + len(patch) :], max_pixels=100_000)
        assert (scene.shape[2], scene.dtype) == (3, np.uint8)
