"""DNG files and bare raw mosaics, made here from a scene of known colours."""

import io
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import foveate
from foveate.errors import ImageError, MissingExtraError, OptionError, TooLargeError
from foveate.images import read_scene
from foveate.images.clips import frames_of
from foveate.images.folders import find_images
from foveate.protocol.requests import LoopRequest
from foveate_client.arguments import as_fields, as_file

COLOURS = np.uint8(
    [[(200, 40, 30), (30, 180, 60), (40, 60, 210)], [(6, 6, 6), (128, 128, 128), (235, 235, 235)]]
)
SIDE = 48
SCENE = COLOURS.repeat(SIDE, 0).repeat(SIDE, 1)
LIGHT = np.where(SCENE <= 10, SCENE / 255 / 12.92, ((SCENE / 255 + 0.055) / 1.055) ** 2.4)
SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
CROSSTALK = np.array([[0.7, 0.2, 0.1], [0.15, 0.7, 0.15], [0.05, 0.25, 0.7]])
DAYLIGHT, AS_SHOT = np.array([0.5, 1, 0.7]), np.array([0.8, 1, 0.4])
BLACK, WHITE = 256, 4000


def assert_colours(scene, colours=COLOURS, slack=1):
    assert scene.shape == (SIDE * len(colours), SIDE * colours.shape[1], 3)
    centres = scene[SIDE // 2 :: SIDE, SIDE // 2 :: SIDE]
    np.testing.assert_allclose(centres.astype(int), colours, atol=slack)


def filtered(light, pattern="RGGB"):
    mosaic = np.empty(light.shape[:2])
    for (y, x), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        mosaic[y::2, x::2] = light[y::2, x::2, "RGB".index(colour)]
    return mosaic


def counts(pattern="RGGB", white=4095):
    return np.rint(filtered(LIGHT, pattern) * white).astype(np.uint16)


def saved(samples, kind, **settings):
    file = io.BytesIO()
    Image.fromarray(samples).save(file, kind, **settings)
    return file.getvalue()


def dng(orientation=1, neutral=AS_SHOT, margin=0, compressed=False, tags=()):
    """As a camera writes it: a preview first, here all magenta, and then the raw picture."""

    def fractions(values):
        return [n for value in np.ravel(values) for n in (round(value * 10000), 10000)]

    gains = DAYLIGHT if neutral is None else neutral
    light = np.pad(filtered(LIGHT @ CROSSTALK.T * gains), margin)
    samples = np.rint(BLACK + light * (WHITE - BLACK)).astype(np.uint16)
    matrix = np.diag(DAYLIGHT) @ CROSSTALK @ np.linalg.inv(SRGB_TO_XYZ)
    camera = [
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50721, "2i", 9, fractions(matrix)),
        (50778, "H", 1, 21),
        *([] if neutral is None else [(50728, "2I", 3, fractions(neutral))]),
    ]
    sensor = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50714, "H", 1, BLACK),
        (50717, "H", 1, WHITE),
        *tags,
    ]
    layout = {"data": samples}
    if compressed:
        tiles = (
            samples[y : y + SIDE, x : x + SIDE] for y, x in SIDE * np.argwhere(COLOURS[..., 0])
        )
        coded = (imagecodecs.ljpeg_encode(tile.copy(), bitspersample=16) for tile in tiles)
        layout = {"data": coded, "shape": samples.shape, "dtype": "u2", "tile": (SIDE, SIDE)}
        layout |= {
            "compression": "jpeg",
            "bitspersample": 16,
            "compressionargs": {"lossless": True},
        }
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        preview = np.full((32, 48, 3), (255, 0, 255), np.uint8)
        tiff.write(preview, subfiletype=1, subifds=1, extratags=camera, metadata=None)
        tiff.write(**layout, photometric="cfa", subfiletype=0, extratags=sensor, metadata=None)
    return file.getvalue()


@pytest.mark.parametrize("settings", [{}, {"compressed": True}, {"neutral": None}])
def test_a_dng_gives_the_colours_that_it_declares(settings):
    assert_colours(read_scene(dng(**settings)), slack=2)


def test_a_dng_that_pillow_has_opened_is_not_taken_for_its_preview():
    assert_colours(read_scene(Image.open(io.BytesIO(dng()))), slack=2)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_dng_is_turned_once(orientation):
    stored = Image.fromarray(COLOURS)
    stored.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    assert_colours(read_scene(dng(orientation)), upright, slack=2)


def test_a_dng_is_cropped_as_it_declares():
    area, origin = (50829, "I", 4, (2, 2, 102, 150)), (50719, "I", 2, (2, 2))
    scene = read_scene(dng(margin=4, tags=[area, origin, (50720, "I", 2, (144, 96))]))
    assert_colours(scene, slack=2)
    np.testing.assert_array_equal(scene[8:-8, 8:-8], read_scene(dng())[8:-8, 8:-8])
    fractions = (50719, "2I", 2, (96, 2, 0, 1)), (50720, "2I", 2, (96, 1, 96, 2))
    assert_colours(read_scene(dng(tags=fractions)), COLOURS[:1, 1:], slack=2)


def test_the_limit_holds_for_the_raw_picture_before_it_is_decoded():
    with pytest.raises(TooLargeError, match="96×144"):
        read_scene(dng()[:-5000], max_pixels=96 * 144 - 1)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_dng_is_refused(compressed):
    file = dng(compressed=compressed)
    for length in (*range(600, len(file), 499), len(file) - 3):
        with pytest.raises(ImageError, match=r"DNG.*damaged"):
            read_scene(file[:length])


@pytest.mark.parametrize("lost", [40, 400])
def test_a_compressed_dng_that_ends_in_zeros_is_refused(lost):
    with pytest.raises(ImageError, match=r"DNG.*damaged"):
        read_scene(dng(compressed=True)[:-lost] + bytes(lost))


@pytest.mark.parametrize("intact", [0, 2])
def test_a_dng_with_a_broken_tile_is_refused(intact):
    file = dng(compressed=True)
    at = file.rindex(b"\xff\xd8\xff") + intact
    with pytest.raises(ImageError, match=r"DNG.*damaged"):
        read_scene(file[:at] + bytes(20) + file[at + 20 :])


def test_a_dng_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "foveate.images.stills.dng", raising=False)
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(MissingExtraError, match=r"DNG needs rawpy.*\[raw\]"):
        read_scene(dng())


def test_dngs_count_in_a_folder_and_as_a_clip(tmp_path):
    paths = [tmp_path / "a.DNG", tmp_path / "b"]
    for path in paths:
        path.write_bytes(dng())
    assert find_images(tmp_path) == paths
    (frame,) = frames_of(paths[0])
    assert_colours(frame, slack=2)


@pytest.mark.parametrize("pattern", ["RGGB", "bggr", "GRBG", "Gbrg"])
@pytest.mark.parametrize("kind", [None, "PNG", "TIFF", "PPM"])
def test_a_mosaic_gives_its_colours_at_full_depth(pattern, kind):
    """Level 6 is less than half of the first step of 8 linear bits."""
    samples = counts(pattern.upper())
    image = saved(samples, kind) if kind else samples
    assert_colours(foveate.reconstruct(image, 1, mosaic=pattern, bit_depth=12).image)


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
@pytest.mark.parametrize("sides", [(2, 2), (3, 5), (65, 4), (130, 7)])
def test_an_even_colour_reaches_every_edge(pattern, sides):
    mosaic = filtered(np.broadcast_to(LIGHT[0, 0], (*sides, 3)), pattern)
    assert (read_scene(mosaic, mosaic=pattern) == COLOURS[0, 0]).all()


def test_a_mosaic_of_8_bits_or_of_a_declared_range_is_scaled_to_white():
    assert_colours(
        read_scene(b"P5 144 96 4095\n" + counts().astype(">u2").tobytes(), mosaic="RGGB")
    )
    scene = read_scene(saved(counts(white=255).astype(np.uint8), "PNG"), mosaic="RGGB")
    assert_colours(scene[:SIDE], COLOURS[:1], slack=3)


def test_a_scene_passes_through_but_a_colour_file_is_refused():
    np.testing.assert_array_equal(read_scene(SCENE, mosaic="RGGB"), SCENE)
    for image in (saved(SCENE, "PNG"), saved(SCENE, "GIF"), dng(), LIGHT):
        with pytest.raises(ImageError, match=r"mosaic.*has colour"):
            read_scene(image, mosaic="RGGB")


@pytest.mark.parametrize("pattern", ["RGBG", "", 4])
def test_an_unknown_pattern_is_refused(pattern):
    with pytest.raises(OptionError, match=r"mosaic.*RGGB, BGGR, GRBG, GBRG"):
        foveate.Options(mosaic=pattern)


def test_a_folder_of_mosaics_is_a_clip_but_a_video_file_is_refused(tmp_path):
    (tmp_path / "1.png").write_bytes(saved(counts(), "PNG"))
    (result,) = foveate.reconstruct_video(tmp_path, 1, mosaic="RGGB", bit_depth=12)
    assert_colours(result.image)
    (video := tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F25:1 Cmono\nFRAME\nabcd")
    with pytest.raises(ImageError, match="folder of frames"):
        list(foveate.reconstruct_video(video, mosaic="RGGB"))


def test_the_transform_gives_a_mosaic_back_in_colour():
    transform, mosaic = foveate.Foveate(1, mosaic="RGGB"), filtered(LIGHT)
    assert_colours(np.rint(255 * transform(mosaic)))
    assert_colours(np.rint(255 * transform(mosaic[None, None]))[0].transpose(1, 2, 0))
    assert transform(Image.fromarray(np.uint8(255 * mosaic))).mode == "RGB"


def test_the_server_reads_what_the_client_sends_as_the_library_reads_the_array():
    mosaic = np.random.default_rng(0).integers(0, 4096, (9, 12), np.uint16)
    mine = foveate.Options(budget=1, mosaic="grbg", bit_depth=12)
    served = LoopRequest(**as_fields(mine) | {"mosaic": "grbg"}).amend(foveate.Options())
    np.testing.assert_array_equal(
        foveate.reconstruct(as_file(mosaic, mine), options=served).image,
        foveate.reconstruct(mosaic, options=mine).image,
    )
