"""Files in the forms that people bring, each with its right scene or the cause of its refusal."""

import io
import struct
import zlib
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
import skimage.data
from PIL import Image, ImageCms

pillow_heif.register_heif_opener()

PHOTO = skimage.data.astronaut()[40:200:2, 150:350:2].copy()
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "GIF", "PPM", "HEIF", "JPEG2000"]
WHITE = [255, 255, 255]


class Good(NamedTuple):
    """`error` is the mean that a lossy format may be off by."""

    file: bytes
    scene: np.ndarray
    error: float = 0


class Bad(NamedTuple):
    file: bytes
    cause: str
    status: int = 400


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file, kind, **options)
    return file.getvalue()


def chunk(tag, body=b""):
    return struct.pack(">I", len(body)) + tag + body + struct.pack(">I", zlib.crc32(tag + body))


def raw_png(width, height, depth, colour, line=b"", *chunks, interlaced=False):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced))
    pixels = chunk(b"IDAT", zlib.compress(b"\0" + line))
    return b"".join((b"\x89PNG\r\n\x1a\n", header, *chunks, pixels, chunk(b"IEND")))


def raw_tiff(*tags, data=bytes(64)):
    """An 8×8 grey image. Each further tag is a number, a type, a count and a value."""
    tags = sorted([(256, 4, 1, 8), (257, 4, 1, 8), (258, 3, 1, 8), (262, 3, 1, 1), *tags])
    table = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return (
        b"II*\0"
        + struct.pack("<I", 8 + len(data))
        + data
        + bytes([len(tags), 0])
        + table
        + bytes(4)
    )


def _turned():
    """OpenCV is the oracle."""
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        jpeg = saved(PHOTO, "JPEG", exif=exif, quality=100, subsampling=0)
        upright = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        yield f"JPEG turned {orientation}", Good(jpeg, upright, 1)
        for kind in ("PNG", "WEBP", "TIFF", "AVIF", "HEIF") if orientation in (5, 6) else ("TIFF",):
            file = saved(PHOTO, kind, exif=exif.tobytes())
            yield f"{kind} turned {orientation}", Good(file, upright, 6)
    tags = [(0x0112, 3, 1, b"\3\0"), (0x011A, 2, 3, b"72")]
    table = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    mistyped = b"Exif\0\0II*\0\x08\0\0\0\2\0" + table + bytes(4)
    yield "a mistyped EXIF tag", Good(saved(PHOTO, "JPEG", exif=mistyped), PHOTO[::-1, ::-1], 6)
    for kind in ("JPEG", "PNG", "WEBP"):
        yield (
            f"{kind} with broken EXIF",
            Good(saved(PHOTO, kind, exif=b"Exif\0\0broken!!"), PHOTO, 6),
        )


def _deep():
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16, 1)
    colours = np.dstack((ramp, 255 - ramp, ramp // 2))
    for suffix, grey in ((".png", ".png"), (".tiff", ".tiff"), (".ppm", ".pgm")):
        file = cv2.imencode(grey, ramp * 257)[1].tobytes()
        yield f"16-bit grey {grey}", Good(file, ramp.repeat(3, 2))
        file = cv2.imencode(suffix, colours[..., ::-1] * 257)[1].tobytes()
        yield f"16-bit colour {suffix}", Good(file, colours)
    twelve = b"P5 3 1 4095\n" + struct.pack(">3H", 0, 1365, 4095)
    yield "12-bit grey .pgm", Good(twelve, np.array([[[0] * 3, [85] * 3, WHITE]]))
    file = saved(np.uint16(np.rint(ramp[..., 0] / 255 * 4095)), "TIFF", tiffinfo={281: 4095})
    yield "12 bits in a TIFF's 16", Good(file, ramp.repeat(3, 2))


def _clear():
    """Each is two pixels: a hidden colour, and one that shows."""
    palette = chunk(b"PLTE", bytes([255, 0, 0, 1, 2, 3]))
    for name, (depth, colour, line, key, shown) in {
        "alpha": (8, 6, bytes([9, 9, 9, 0, 0, 0, 0, 128]), b"", [127] * 3),
        "grey with alpha": (8, 4, bytes([9, 0, 50, 255]), b"", [50] * 3),
        "a clear palette entry": (8, 3, b"\0\1", b"\0", [1, 2, 3]),
        "a colour key": (8, 2, bytes([9, 8, 7, 1, 2, 3]), b"\0\x09\0\x08\0\x07", [1, 2, 3]),
        "a 16-bit colour key": (16, 2, b"\x12\x34" * 3 + b"\x34" * 6, b"\x12\x34" * 3, [0x34] * 3),
        "a 16-bit grey key": (16, 0, b"\x12\x34\x50\x50", b"\x12\x34", [0x50] * 3),
        "a 4-bit grey key": (4, 0, b"\x52", b"\0\x05", [34] * 3),
        "a 2-bit grey key": (2, 0, b"\x60", b"\0\x01", [170] * 3),
    }.items():
        chunks = [palette] * (colour == 3) + [chunk(b"tRNS", key)] * bool(key)
        yield name, Good(raw_png(2, 1, depth, colour, line, *chunks), np.array([[WHITE, shown]]))
    hidden = np.dstack((PHOTO, np.zeros(PHOTO.shape[:2], np.uint8)))
    for kind in ("WEBP", "TIFF", "GIF", "AVIF", "HEIF"):
        yield f"a clear {kind}", Good(saved(hidden, kind), np.full_like(PHOTO, 255))


def _profiled():
    """Display P3 is sRGB with wider primaries, and the matrix between them is published."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    p3 = bytearray(srgb)
    for tag, primary in {
        b"rXYZ": (0.51512, 0.24120, -0.00105),
        b"gXYZ": (0.29198, 0.69225, 0.04189),
        b"bXYZ": (0.15710, 0.06657, 0.78407),
    }.items():
        (at,) = struct.unpack_from(">I", p3, p3.index(tag) + 4)
        struct.pack_into(">3i", p3, at + 8, *(round(each * 65536) for each in primary))
    to_srgb = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
    stored = np.array([[[200, 80, 60], [120, 180, 110], [70, 90, 200]]], np.uint8)
    light = ((stored / 255 + 0.055) / 1.055) ** 2.4 @ to_srgb.T
    shown = 255 * (1.055 * light ** (1 / 2.4) - 0.055)
    for kind in ("PNG", "TIFF", "WEBP"):
        file = saved(stored, kind, icc_profile=bytes(p3), lossless=True)
        yield f"{kind} in Display P3", Good(file, shown, 0.6)
    yield "an sRGB profile", Good(saved(PHOTO, icc_profile=srgb), PHOTO)
    yield "a broken profile", Good(saved(PHOTO, icc_profile=b"broken"), PHOTO)
    inks = Image.merge("CMYK", [*Image.fromarray(255 - PHOTO).split(), Image.new("L", (100, 80))])
    yield "CMYK TIFF", Good(saved(inks, "TIFF"), PHOTO)
    yield "CMYK JPEG", Good(saved(inks, "JPEG", quality=95), PHOTO, 3)


def _plain():
    for kind in FORMATS:
        yield kind, Good(saved(PHOTO, kind), PHOTO, 6)
    yield "progressive JPEG", Good(saved(PHOTO, "JPEG", progressive=True), PHOTO, 6)
    yield "JPEG with a tail", Good(saved(PHOTO, "JPEG") + bytes(99), PHOTO, 6)
    grey = np.full_like(PHOTO, 128)
    yield "mid-grey JPEG", Good(saved(grey, "JPEG"), grey)
    greys = np.arange(256, dtype=np.uint8).reshape(1, 256, 1)
    yield "grey ending in 90", Good(saved(greys[:, :91, 0]), greys[:, :91].repeat(3, 2))
    interlaced = raw_png(2, 2, 8, 0, b"\1\0\2\0\3\4", interlaced=True)
    yield "interlaced PNG", Good(interlaced, np.arange(1, 5).repeat(3).reshape(2, 2, 3))
    yield "compressed TIFF", Good(saved(PHOTO, "TIFF", compression="tiff_lzw"), PHOTO)
    yield "BigTIFF", Good(saved(PHOTO, "TIFF", big_tiff=True), PHOTO)
    for name, file in (("PBM", b"P4 2 1\n\x80"), ("plain PBM", b"P1 2 1\n1 0")):
        yield name, Good(file, np.array([[[0] * 3, WHITE]]))
    yield "grey", Good(saved(PHOTO[..., 0]), PHOTO[..., [0, 0, 0]])
    yield "1-bit", Good(saved(PHOTO[..., 0] > 127), (PHOTO[..., [0, 0, 0]] > 127) * 255)
    paletted = Image.fromarray(PHOTO).quantize()
    yield "palette", Good(saved(paletted), np.reshape(paletted.getpalette(), (-1, 3))[paletted])
    red, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    for kind in ("GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"):
        file = saved(red, kind, save_all=True, append_images=[blue])
        yield f"{kind} of two frames", Good(file, np.array(red), 2)
    for height, width in ((1, 1), (7, 5000), (33, 3), (3, 4)):
        scene = np.tile(PHOTO, (1, 50, 1))[:height, :width]
        yield f"{height}x{width}", Good(saved(scene), scene)


def _broken():
    yield "empty", Bad(b"", "empty")
    yield "a web page", Bad(b"<html>404</html>", "not an image")
    yield "a path", Bad(skimage.data.data_dir.encode() + b"/astronaut.png", "not an image")
    yield "an address", Bad(b"http://127.0.0.1/astronaut.png", "not an image")
    for kind in FORMATS:
        file = saved(PHOTO, kind)
        for name, kept in (("early", 40), ("late", len(file) * 9 // 10)):
            yield f"{kind} cut {name}", Bad(file[:kept], "cut short")
    jpeg = saved(PHOTO, "JPEG")
    yield "JPEG cut and closed", Bad(jpeg[:1500] + b"\xff\xd9", "cut short")
    yield "JPEG half downloaded", Bad(jpeg[:1500].ljust(len(jpeg) * 2, b"\0"), "cut short")
    yield "PNG short of a row", Bad(raw_png(2, 2, 8, 0, b"\7\7"), "cut short")
    passes = b"\1\0\3\0\2\0\4"  # all but the last, which holds the middle row
    yield "PNG short of a pass", Bad(raw_png(2, 3, 8, 0, passes, interlaced=True), "cut short")
    yield "16-bit PPM cut", Bad(b"P6 2 2 65535\n" + bytes(20), "cut short")


def _bombs():
    for size in ((8000, 8000), (10000, 10000), (60000, 60000), (70000, 1)):
        yield "{}x{}".format(*size), raw_png(*size, 8, 2)
    yield "a flood of chunks", raw_png(1, 1, 8, 0, b"\0", chunk(b"prVt") * 20_000)
    yield "a flood of empty data", raw_png(1, 1, 8, 0, b"\0", chunk(b"IDAT") * 20_000)
    jpeg = saved(PHOTO, "JPEG", progressive=True)
    yield "a flood of comments", jpeg[:2] + b"\xff\xfe\0\2" * 20_000 + jpeg[2:]
    yield "a flood of scans", jpeg[:-2] + jpeg[jpeg.rindex(b"\xff\xda") : -2] * 100 + jpeg[-2:]
    yield "a flood of strips", raw_tiff((273, 3, 300_000, 8), (278, 4, 1, 1), data=bytes(600_000))
    tiles = (322, 4, 1, 40_000), (323, 4, 1, 40_000), (324, 4, 1, 8), (325, 4, 1, 64)
    yield "a vast tile", raw_tiff((259, 3, 1, 8), *tiles)


GOOD = {name: good for kind in (_plain, _turned, _deep, _clear, _profiled) for name, good in kind()}
BAD = dict(_broken()) | {name: Bad(file, "too large", 413) for name, file in _bombs()}
