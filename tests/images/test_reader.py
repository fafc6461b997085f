import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image, ImageCms

import foveate
from foveate.errors import ImageError, TooLargeError

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "GIF", "HEIF"]
WHITE = [255, 255, 255]
pillow_heif.register_heif_opener()


def scene_of(source):
    return foveate.reconstruct(source, budget=1).image


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, kind, **options
    )
    return file.getvalue()


def raw_png(width, height, depth, colour, line=b"", **chunks):
    parts = {"IHDR": struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0), **chunks}
    parts |= {"IDAT": zlib.compress(b"\0" + line), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(
            f">I{len(body) + 4}sI", len(body), tagged := tag.encode() + body, zlib.crc32(tagged)
        )
        for tag, body in parts.items()
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_is_read_by_its_content_whatever_its_name(photo, tmp_path, kind):
    (path := tmp_path / "photo.txt").write_bytes(saved(photo, kind))
    assert np.abs(scene_of(path).astype(int) - photo).mean() < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_a_file_that_is_cut_short_is_refused(photo, kind, kept):
    data = saved(photo, kind)
    with pytest.raises(ImageError, match="cut short"):
        scene_of(data[: int(kept * len(data))])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_opencv_applies_it(photo, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    jpeg = saved(photo[:48, :80], "JPEG", exif=exif, quality=100, subsampling=0)
    upright = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert (
        np.abs(scene_of(saved(photo[:48, :80], kind, exif=exif)).astype(int) - upright).mean() < 5
    )


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_scaled_not_clipped(suffix, channels):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16, 1)
    data = cv2.imencode(suffix, (ramp * 257).repeat(channels, 2))[1].tobytes()
    np.testing.assert_array_equal(scene_of(data), ramp.repeat(3, 2))


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        (raw_png(2, 1, 8, 6, bytes([9, 9, 9, 0, 0, 0, 0, 128])), [127] * 3),
        (raw_png(2, 1, 8, 4, bytes([9, 0, 50, 255])), [50] * 3),
        (raw_png(2, 1, 8, 3, b"\0\1", PLTE=bytes([255, 0, 0, 1, 2, 3]), tRNS=b"\0"), [1, 2, 3]),
        (raw_png(2, 1, 8, 2, bytes([9, 8, 7, 1, 2, 3]), tRNS=b"\0\x09\0\x08\0\x07"), [1, 2, 3]),
        (raw_png(2, 1, 16, 2, b"\x12\x34" * 3 + b"\x34\x34" * 3, tRNS=b"\x12\x34" * 3), [0x34] * 3),
        (raw_png(2, 1, 16, 0, b"\x12\x34\x50\x50", tRNS=b"\x12\x34"), [0x50] * 3),
        (raw_png(2, 1, 4, 0, b"\x52", tRNS=b"\0\x05"), [34] * 3),
        (raw_png(2, 1, 2, 0, b"\x60", tRNS=b"\0\x01"), [170] * 3),
    ],
    ids=[
        "rgba",
        "grey-alpha",
        "palette",
        "key",
        "key-16",
        "grey-key-16",
        "grey-key-4",
        "grey-key-2",
    ],
)
def test_transparency_is_laid_on_white(data, shown):
    assert scene_of(data).tolist() == [[WHITE, shown]]


@pytest.mark.parametrize("mode", ["1", "L", "P", "CMYK"])
def test_other_modes_become_rgb(photo, mode):
    image = Image.fromarray(photo).convert(mode)
    np.testing.assert_array_equal(scene_of(saved(image, "TIFF")), image.convert("RGB"))


def test_a_colour_profile_is_converted_to_srgb_and_a_broken_one_is_passed_over(photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # With its red and blue primaries exchanged, a profile makes the stored channels BGR.
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")

    np.testing.assert_allclose(
        scene_of(saved(photo, icc_profile=swapped)), photo[..., ::-1], atol=1
    )
    for harmless in (srgb, b"broken"):
        np.testing.assert_array_equal(scene_of(saved(photo, icc_profile=harmless)), photo)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "TIFF"])
def test_an_animation_gives_its_first_frame(kind):
    red, blue = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    assert (scene_of(saved(red, kind, save_all=True, append_images=[blue])) == (255, 0, 0)).all()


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
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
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


@pytest.mark.parametrize("size", [(8000, 8000), (10000, 10000), (60000, 60000), (70000, 1)])
def test_a_huge_image_is_refused_from_its_header(size):
    with pytest.raises(TooLargeError, match="too large"):
        scene_of(raw_png(*size, 8, 2))


def test_an_open_file_is_read_and_left_open(photo, png):
    file = io.BytesIO(png)
    np.testing.assert_array_equal(scene_of(file), photo)
    assert not file.closed


def test_a_mistyped_exif_tag_does_not_spoil_a_turned_photograph(photo):
    orientation, resolution = (0x0112, 3, 1, b"\6\0"), (0x011A, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (orientation, resolution))
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + bytes(4)
    assert scene_of(saved(photo[:48, :80], "JPEG", exif=exif)).shape == (80, 48, 3)
