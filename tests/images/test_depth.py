"""Deep, signed, float and HDR samples, and settings of the host's Pillow."""

import io
import struct
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFile, PngImagePlugin, UnidentifiedImageError

import foveate
from foveate.errors import FoveateError, ImageError, ImageWarning, OptionError, TooLargeError
from foveate.images import read_scene
from tests.images.samples import BAD, FORMATS, GOOD, PHOTO, chunk, raw_png, saved

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32, 1)
COLOURS = np.dstack((GREY, 255 - GREY, GREY // 2))
SCENES = pytest.mark.parametrize("scene", [GREY, COLOURS], ids=["grey", "colour"])
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def spread(scene, dtype, black, white):
    samples = black + scene / 255 * (white - black)
    return (samples if np.dtype(dtype).kind == "f" else np.rint(samples)).astype(dtype)


def tiff(samples, tags=(), **options):
    """`tags` maps a tag's number to its value, which has the samples' type."""
    file, channels = io.BytesIO(), samples.shape[2]
    options = {"photometric": "minisblack" if channels < 3 else "rgb"} | options
    extra = [(n, samples.dtype.char, channels, [dict(tags)[n]] * channels) for n in dict(tags)]
    if options.get("planarconfig") == "separate" and channels > 1:
        samples = samples.transpose(2, 0, 1)
    tifffile.imwrite(file, samples.squeeze(), extratags=extra, **options)
    return file.getvalue()


def png(samples, *chunks):
    file = imagecodecs.png_encode(np.ascontiguousarray(samples))
    return file[:33] + b"".join(chunks) + file[33:]


def heic(samples, **options):
    file, mode = io.BytesIO(), {1: "L;16", 3: "RGB;16", 4: "RGBA;16"}[samples.shape[2]]
    pillow_heif.from_bytes(mode, samples.shape[1::-1], samples.tobytes()).save(
        file, quality=-1, chroma=444, **options
    )
    return file.getvalue()


def assert_reads(file, scene, error=0, **options):
    """From the bytes, and from a PIL image. Once loaded, that keeps its depth only if grey."""
    with tempfile.NamedTemporaryFile(buffering=0) as stored, ExitStack() as opened:
        stored.write(file)
        sources = [file]
        with suppress(UnidentifiedImageError):
            sources.append(image := opened.enter_context(Image.open(stored.name)))
            if (
                image.format == "TIFF"
                and image.mode in ("L", "I;16", "F", "I")
                and file[:2] == b"II"
            ):
                sources.append(opened.enter_context(Image.open(io.BytesIO(file))))
                sources[-1].load()
        for source in sources:
            picture = read_scene(source, **options)
            assert picture.shape[:2] == scene.shape[:2]
            np.testing.assert_allclose(picture, np.broadcast_to(scene, picture.shape), atol=error)


@SCENES
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">", "compression": "lzw", "predictor": True},
        {"planarconfig": "separate", "compression": "zlib"},
        {"tile": (16, 16), "bigtiff": True, "byteorder": ">"},
    ],
)
def test_a_tiff_spans_the_range_of_its_type(scene, dtype, layout):
    ends = (0, 1) if dtype[0] == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert_reads(tiff(spread(scene, dtype, *ends), **layout), scene)
    if scene is GREY:
        file = tiff(spread(scene, dtype, *ends), photometric="miniswhite", **layout)
        assert_reads(file, 255 - scene)


@SCENES
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_declared_depth_sets_white(scene, bits):
    white = (1 << bits) - 1
    samples = spread(scene, "u2", 0, white)
    magic = b"P5" if scene is GREY else b"P6"
    significant = chunk(b"sBIT", bytes([bits] * scene.shape[2]))
    for file in (
        tiff(samples, bitspersample=bits),
        tiff(samples, {281: white}),
        tiff(samples, {341: white}),
        tiff(samples.astype("i2"), {341: white}),
        tiff(samples.astype("f4"), {340: 0, 341: white}),
        png(samples, significant),
        png(spread(samples / white * 255, "u2", 0, 65535), significant),
        magic + b" 32 8 %d\n" % white + samples.astype(">u2").tobytes(),
        imagecodecs.jpeg2k_encode(samples, bitspersample=bits),
        imagecodecs.jpeg2k_encode(samples, bitspersample=bits, codecformat="j2k"),
    ):
        assert_reads(file, scene)
        assert_reads(file, scene, bit_depth=16)
    if scene is GREY:
        assert_reads(tiff(samples, {281: white}, photometric="miniswhite"), 255 - scene)


@SCENES
def test_deep_avif_and_heic_are_scaled(scene):
    for bits in (10, 12):
        samples = spread(scene, "u2", 0, (1 << bits) - 1)
        assert_reads(imagecodecs.avif_encode(samples.squeeze(), bitspersample=bits), scene, 1)
    assert_reads(heic(spread(scene, "u2", 0, 65535)), scene, 1)


def test_a_declared_range_may_be_signed_and_a_stale_one_is_passed_over():
    assert_reads(tiff(spread(GREY, "i2", -1024, 3071), {340: -1024, 341: 3071}), GREY)
    assert_reads(tiff(spread(GREY, "u2", 0, 65535), {281: 255}), GREY)
    assert_reads(tiff(GREY // 2, {281: 200}), GREY // 2)


def test_a_dark_png_that_keeps_to_the_standard_stays_dark():
    assert_reads(png(np.uint16(GREY) * 16, chunk(b"sBIT", b"\x0c")), np.rint(GREY / 257 * 16))


@SCENES
@pytest.mark.parametrize("order", "<>")
def test_pfm_is_read_from_the_bottom_up(scene, order):
    header = (
        (b"Pf" if scene is GREY else b"PF") + b"\n32 8\n" + (b"-1\n" if order == "<" else b"1\n")
    )
    assert_reads(header + spread(scene[::-1], f"{order}f4", 0, 1).tobytes(), scene)


@SCENES
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
@pytest.mark.parametrize("alpha", ["assocalpha", "unassalpha"])
def test_deep_alpha_is_laid_on_white(scene, dtype, white, alpha):
    opacity = GREY[::-1]
    stored = scene * (opacity / 255) if alpha == "assocalpha" else scene
    file = tiff(spread(np.dstack((stored, opacity)), dtype, 0, white), extrasamples=[alpha])
    assert_reads(file, scene * (opacity / 255) + 255 - opacity, 1.5)


def test_every_page_of_a_deep_tiff_is_read_upright():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as pages:
        for scene in (GREY, 255 - GREY):
            pages.write(spread(scene, "i2", -32768, 32767), extratags=[(274, "H", 1, 6)])
    image = Image.open(file)
    for page, scene in enumerate((GREY, 255 - GREY)):
        image.seek(page)
        np.testing.assert_array_equal(read_scene(image)[..., :1], np.rot90(scene, -1))


def test_an_open_image_keeps_the_edits_of_its_owner(tmp_path):
    (path := tmp_path / "deep.png").write_bytes(png(spread(COLOURS, "u2", 0, 65535)))
    with Image.open(path) as image:
        image.paste("red", (0, 0, 32, 8))
        assert (read_scene(image) == [255, 0, 0]).all()


@SCENES
@pytest.mark.parametrize("store", [png, tiff, lambda a: a, lambda a: tiff(a.astype("i4"))])
def test_the_user_states_a_depth_that_the_file_does_not(scene, store):
    source = store(spread(scene, "u2", 0, 4095))
    np.testing.assert_array_equal(read_scene(source, bit_depth=12)[..., : scene.shape[2]], scene)
    with pytest.warns(ImageWarning, match=r"4095.*bit_depth \(--bit-depth\)"):
        read_scene(source)
    with pytest.raises(ImageError, match=r"is 10, but .* 4095"):
        read_scene(source, bit_depth=10)


@pytest.mark.parametrize("dtype", ["i4", "u4"])
def test_sixteen_bits_in_a_tiffs_32_span_their_own_range(dtype):
    assert_reads(tiff(spread(GREY, dtype, 0, 65535)), GREY)


@pytest.mark.parametrize("name", ["frames", "pages.tif"])
def test_a_stated_depth_reaches_the_frames_of_a_clip(tmp_path, name):
    frames = [spread(scene[..., 0], "u2", 0, 4095) for scene in (GREY, 255 - GREY)]
    tifffile.imwrite(tmp_path / "pages.tif", np.stack(frames), photometric="minisblack")
    (tmp_path / "frames").mkdir()
    for n, frame in enumerate(frames):
        (tmp_path / "frames" / f"{n}.png").write_bytes(png(frame))
    results = foveate.reconstruct_video(tmp_path / name, 1, bit_depth=12)
    np.testing.assert_array_equal([each.image[..., :1] for each in results], [GREY, 255 - GREY])
    with pytest.warns(ImageWarning, match="bit_depth") as said:
        list(foveate.reconstruct_video(tmp_path / name, 1))
    assert len(said) == 1


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_the_transform_gives_back_the_depth_that_it_was_given(bits):
    samples = spread(COLOURS, "u2", 0, (1 << bits) - 1)
    np.testing.assert_array_equal(foveate.Foveate(1, bit_depth=bits)(samples), samples)


def test_only_dim_deep_data_is_remarked_on():
    said = []
    for value in (0, 4096, 4095):
        picture = read_scene(np.full((5, 5), value, np.uint16), warn=said.append)
        assert (picture == round(value / 257)).all()
    assert len(said) == 1
    assert_reads(saved(GREY[..., 0] // 20), GREY // 20, bit_depth=12)
    with pytest.raises(OptionError, match="bit_depth"):
        foveate.reconstruct(PHOTO, bit_depth=0)


def test_float_counts_need_a_depth():
    file = tiff(COLOURS.astype("f4"))
    assert_reads(file, COLOURS, bit_depth=8)
    with pytest.raises(ImageError, match=r"0 to 255.*bit_depth"):
        read_scene(file)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hdr_files(signal, transfer):
    """A signal in 0..1 with the primaries of BT.2020."""
    deep, ten = (np.rint(signal * top).astype("u2") for top in (65535, 1023))
    shallow = np.rint(signal * 255).astype("u1")
    codes = bytes([9, transfer, 0, 1])
    yield png(deep, chunk(b"cICP", codes))
    yield png(shallow, chunk(b"cICP", codes))
    yield png(np.rint(4096 + signal * 56064).astype("u2"), chunk(b"cICP", codes[:3] + b"\0"))
    yield imagecodecs.avif_encode(ten.squeeze(), bitspersample=10, primaries=9, transfer=transfer)
    yield imagecodecs.avif_encode(shallow.squeeze(), primaries=9, transfer=transfer)
    yield heic(deep, color_primaries=9, transfer_characteristics=transfer, matrix_coefficients=9)
    profile = bytearray(SRGB + b"cicp\0\0\0\0" + codes)
    struct.pack_into(">4sII", profile, profile.index(b"chrm"), b"cicp", len(SRGB), 12)
    struct.pack_into(">I", profile, 0, len(profile))
    yield tiff(deep, iccprofile=bytes(profile))
    yield saved(shallow.squeeze(), "WEBP", lossless=True, icc_profile=bytes(profile))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("transfer", "signal", "level"),
    [(16, 0.58, 245), (18, 0.75, 245), (16, 0.38, 100), (18, 0.38, 100), (16, 0, 0), (16, 1, 255)],
)
def test_hdr_greys_are_shown_as_bt_2408_has_them(channels, transfer, signal, level):
    for file in hdr_files(np.full((16, 16, channels), float(signal)), transfer):
        assert_reads(file, np.full((16, 16, 1), level), 3)
        assert not np.ptp(read_scene(file), axis=2).any()


def test_hdr_colours_come_to_srgb():
    """The matrix is that of ITU-R BT.2087."""
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    colour = np.full((16, 16, 3), [200, 80, 60])
    light = ((colour / 255 + 0.055) / 1.055) ** 2.4 @ np.transpose(to_2020)
    for file in hdr_files(pq(203 * light), 16):
        assert_reads(file, colour, 3)


def test_display_p3_by_its_codes_is_as_by_its_profile():
    profiled = GOOD["PNG in Display P3"]
    stored = np.array(Image.open(io.BytesIO(profiled.file)))
    assert_reads(png(stored, chunk(b"cICP", bytes([12, 13, 0, 1]))), profiled.scene, 1)


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "PPM"])
def test_grey_stays_grey_under_a_profile(kind):
    profile = Image.open(io.BytesIO(GOOD["PNG in Display P3"].file)).info["icc_profile"]
    for grey in (GREY[..., 0], GREY.repeat(3, 2)):
        assert not np.ptp(read_scene(saved(grey, kind, icc_profile=profile)), axis=2).any()


@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(2 << 20))),
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(2 << 20))) * 100,
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(bytes(40 << 20))),
        chunk(b"iCCP", b"large\0\0" + zlib.compress(SRGB + bytes(2 << 20))),
        chunk(b"tEXt", b"transparency\0none") + chunk(b"pHYs", b"short"),
    ],
    ids=["text", "texts", "XMP", "profile", "odd"],
)
@pytest.mark.parametrize("at", [33, -12])
def test_no_metadata_makes_a_png_unreadable(extra, at):
    for file in (png(COLOURS), png(spread(COLOURS, "u2", 0, 65535))):
        file = file[:at] + extra + file[at:]
        np.testing.assert_array_equal(read_scene(file), COLOURS)
    assert PngImagePlugin.MAX_TEXT_CHUNK == 1 << 20


def test_a_large_profile_still_counts():
    profiled = GOOD["PNG in Display P3"]
    image = Image.open(io.BytesIO(profiled.file))
    file = saved(image, icc_profile=image.info["icc_profile"] + bytes(2 << 20))
    np.testing.assert_array_equal(read_scene(file), read_scene(profiled.file))


def outcome(source):
    try:
        return read_scene(source).tobytes()
    except FoveateError as error:
        return type(error)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_the_settings_of_the_hosts_pillow_change_nothing(monkeypatch):
    files = [sample.file for sample in (GOOD | BAD).values()]
    before = [*map(outcome, files)]
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    monkeypatch.setattr(PngImagePlugin, "MAX_TEXT_CHUNK", 10)
    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(outcome, files)] == before
    assert ImageFile.LOAD_TRUNCATED_IMAGES is True


def test_the_hosts_other_threads_stay_lenient_while_we_read(monkeypatch):
    def meanwhile(_):
        with ThreadPoolExecutor(1) as host:
            cut = Image.open(io.BytesIO(BAD["JPEG cut late"].file))
            corners.append(host.submit(cut.getpixel, (99, 79)).result())

    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    corners = []
    read_scene(png(np.uint16(GREY)), warn=meanwhile)
    assert corners == [(128, 128, 128)]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "GIF", "PPM", "JPEG2000"])
def test_a_cut_open_image_is_refused_under_a_lenient_host(monkeypatch, tmp_path, kind):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    file = saved(PHOTO, kind)
    (path := tmp_path / "cut").write_bytes(file[: len(file) * 2 // 3])
    with Image.open(path) as image, pytest.raises(ImageError, match="cut short"):
        read_scene(image)


def test_a_cut_deep_file_is_refused():
    samples = spread(PHOTO, "u2", 0, 4095)
    for file in (
        tiff(samples),
        tiff(samples, compression="lzw", rowsperstrip=8),
        png(samples),
        imagecodecs.jpeg2k_encode(samples, bitspersample=12),
        *hdr_files(PHOTO / 255, 16),
    ):
        with pytest.raises(ImageError, match="cut short"):
            read_scene(file[: len(file) * 3 // 4])
    with pytest.raises(ImageError, match="cut short"):
        read_scene(raw_png(1, 2, 16, 2, bytes(6)))


def test_a_sound_file_that_cannot_be_read_is_not_called_damaged():
    samples = spread(PHOTO, "u2", 0, 4095)
    for file in (
        imagecodecs.jpeg8_encode(samples, bitspersample=12),
        tiff(samples, compression="jpeg", bitspersample=12),
    ):
        with pytest.raises(ImageError, match="cannot be read"):
            read_scene(file)


def test_a_dng_is_not_taken_for_its_preview():
    with pytest.raises(ImageError, match="DNG"):
        read_scene(tiff(GREY, {50706: 1}))


def test_a_gif_may_have_a_long_comment():
    file = saved(GREY[..., 0], "GIF", comment=bytes(4 << 20))
    np.testing.assert_array_equal(read_scene(file), GREY.repeat(3, 2))


def test_costly_deep_files_are_refused():
    tiled = tiff(spread(COLOURS, "f8", 0, 1), tile=(2048, 2048), compression="zlib")
    channels = tiff(np.zeros((8, 8, 40), "u2"), photometric="minisblack", planarconfig="contig")
    stream = bytearray(saved(PHOTO, "JPEG2000", no_jp2=True))
    struct.pack_into(">II", stream, 24, 1, 1)
    blocks = saved(np.zeros((8, 8), "u1"), "JPEG2000", no_jp2=True, codeblock_size=(4, 4))
    blocks = blocks[:8] + struct.pack(">6I", 7000, 7000, 0, 0, 7000, 7000) + blocks[32:]
    for file in (tiled, channels, stream, blocks):
        with pytest.raises(TooLargeError):
            read_scene(file)


def test_a_common_file_loads_no_further_codecs():
    script = "import sys, foveate.images as i; i.read_scene(sys.stdin.buffer); print(*sys.modules)"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=GOOD["JPEG"].file, capture_output=True, check=True)
    assert not {b"tifffile", b"imagecodecs"} & set(done.stdout.split())
