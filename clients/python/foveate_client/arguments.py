"""A call's image and options, as they are sent."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import ValidationError

from foveate.errors import ImageError, OptionError, describe_invalid
from foveate.images import ImageSource, read_scene
from foveate.images.mosaics import WHITE
from foveate.images.reader import read_mosaic
from foveate.images.writer import encode
from foveate.options import OPTIONS, Options
from foveate_client.errors import InvalidError, warn


def as_file(image: ImageSource, options: Options) -> bytes:
    """A path's file, or bytes, are sent as they are. Any other image is sent as an 8-bit PNG.

    A raw mosaic is sent as floats in 0..1, which `bit_depth` does not scale a second time.
    """
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if not isinstance(image, str | os.PathLike):
        if options.mosaic:
            mosaic, file = read_mosaic(image, bit_depth=options.bit_depth, warn=warn), io.BytesIO()
            light = Image.fromarray(mosaic.astype("float32") / WHITE)
            light.save(file, "TIFF", compression="tiff_adobe_deflate")
            return file.getvalue()
        return encode(read_scene(image, bit_depth=options.bit_depth, warn=warn))
    try:
        return Path(image).read_bytes()
    except OSError as error:
        raise ImageError(f"cannot open {image}: {error.strerror}") from error


def as_fields(options: Options) -> dict[str, Any]:
    """The options that differ from their defaults."""
    given = {name: value for name, value in vars(options).items() if value != OPTIONS[name].default}
    if options.profile:  # the server reads no file that a request names
        given["profile"] = json.dumps(
            asdict(options.camera) | {"name": Path(options.camera.name).name}
        )
    for name, value in given.items():
        if OPTIONS[name].local:
            raise InvalidError(
                422, f"{name} is local: it names files or code, so no request sets it"
            )
        if OPTIONS[name].kind is str and not isinstance(value, str):
            raise InvalidError(422, f"{name} must be a name that the server knows, got {value!r}")
    return given


@contextmanager
def checked() -> Iterator[None]:
    """Refuse a bad option as the server would, before anything is sent."""
    try:
        yield
    except ValidationError as error:
        raise InvalidError(422, describe_invalid(error.errors())) from None
    except OptionError as error:
        raise InvalidError(422, str(error)) from None
