"""The samples of files that hold more than Pillow would keep, with the range that they declare."""

from dataclasses import replace
from typing import IO, Any

import numpy as np

from foveate.images.colour import coding_of
from foveate.images.decoding import decoded
from foveate.images.stills.raster import Range, Raster, full_range

FORMATS = "PNG", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF"
_PNG_HEADER = 33


def is_deep(header: Any) -> bool:
    """Whether `read_raster` must read the frame of a header from `formats.read_header`."""
    match header.format:
        case "TIFF":
            return bool(header.is_deep)
        case "PNG" if not header.is_animated:
            narrowed = min(header.info.get("sbit") or [8]) < 8 or header.info.get("cicp", ())[
                3:
            ] == (0,)
            raw_mode = _raw_mode(header)
            return ";16" in raw_mode or (narrowed and raw_mode in ("L", "LA", "RGB", "RGBA"))
        case "PPM":
            return header.mode in ("I", "F") or header.layout.codec_name == "ppm"
        case "JPEG2000":
            return header.info["bit_depth"] != 8 and header.mode not in ("P", "PA", "CMYK")
        case "AVIF":
            return (
                header.info["bit_depth"] > 8 and not header.is_animated and bool(coding_of(header))
            )
    return bool(header.format == "HEIF")  # its plugin heeds the host's settings


def read_raster(header: Any, file: IO[bytes]) -> Raster:
    if header.format == "TIFF":
        from foveate.images.tiff import read_page

        return read_page(header, file)
    position = file.tell()
    file.seek(0)
    data = file.read()
    file.seek(position)
    match header.format:
        case "PNG":
            return _png(header, data)
        case "PPM":
            return _netpbm(header, data)
        case "HEIF":
            return _heif(header, data)
    import imagecodecs

    decode = imagecodecs.avif_decode if header.format == "AVIF" else imagecodecs.jpeg2k_decode
    return _of_depth(decode(data), header.info["bit_depth"])


def _of_depth(samples: Any, bits: int) -> Raster:
    return Raster.of(samples, full_range(samples.dtype, bits) if bits % 16 else None)


def _heif(header: Any, data: bytes) -> Raster:
    import pillow_heif

    frame = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)[
        header.tell()
    ]
    raster = _of_depth(np.asarray(frame), header.info["bit_depth"])
    return replace(raster, premultiplied=frame.premultiplied_alpha)


def _netpbm(header: Any, data: bytes) -> Raster:
    """PGM and PPM state their white. PFM holds floats, and its rows run upwards."""
    tile = header.layout
    shape = header.height, header.width, 3 if data[:2] in (b"P6", b"PF") else 1
    if header.mode == "F":
        dtype = "<f4" if tile.args[0] == "F;32F" else ">f4"
        return Raster.of(
            np.frombuffer(data, dtype, np.prod(shape), tile.offset).reshape(shape)[::-1]
        )
    white = 65535 if tile.codec_name == "raw" else tile.args[-1]
    if tile.codec_name == "ppm_plain":  # Pillow parses the text, and scales it to 16 bits
        return Raster.of(np.array(header, np.uint16), None if white == 65535 else (0, 65535))
    samples = np.frombuffer(data, ">u2" if white > 255 else "u1", np.prod(shape), tile.offset)
    return Raster.of(samples.reshape(shape), None if white == 65535 else (0, white))


def _raw_mode(header: Any) -> str:
    args = header.layout.args
    return str(args if isinstance(args, str) else args[0])


def _png(header: Any, data: bytes) -> Raster:
    cut_by_pillow = _raw_mode(header) in ("LA;16B", "RGB;16B", "RGBA;16B")
    key, first_data_chunk = header.colour_key, header.layout.offset - 8
    image = decoded(header)  # this also checks the file, and finds EXIF that follows the pixels
    if cut_by_pillow:
        import imagecodecs

        raster = Raster.of(imagecodecs.png_decode(data[:_PNG_HEADER] + data[first_data_chunk:]))
    else:
        raster = Raster.of(np.asarray(image))
    samples = raster.samples
    if key is not None:
        shown = (samples != key).any(2)
        samples = np.dstack((samples, shown * samples.dtype.type(full_range(samples.dtype)[1])))
    return Raster.of(samples, _png_range(raster, header.info))


def _png_range(raster: Raster, info: dict[str, Any]) -> Range | None:
    stored = 8 * raster.samples.itemsize
    if info.get("cicp", ())[3:] == (0,):  # the narrow range of video
        return 16 << (stored - 8), 235 << (stored - 8)
    bits = max(info.get("sbit", ())[: len(raster.mode)], default=stored)
    if not 0 < bits < stored:
        return None
    # The standard has the significant bits scaled up to the full range, which leaves the low bits
    # of dark samples at 0 or 1. Some cameras store the bits as they are.
    colours = raster.colours
    unscaled = int(colours.max()) < 1 << bits and (colours % (1 << (stored - bits)) > 1).any()
    return full_range(colours.dtype, bits if unscaled else stored)
