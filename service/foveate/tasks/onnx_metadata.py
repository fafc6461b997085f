"""The preprocessing and class names that exporters put in an ONNX file, or beside it."""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from foveate.errors import ModelError
from foveate.files import read_text
from foveate.tasks.class_names import stated_names
from foveate.tasks.preprocessing import LEVELS, SIGNED, UNIT, LoadedModel, Normalisation

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_RANGES = {"nominalrange_0_255": LEVELS, "normalized_0_1": UNIT, "normalized_1_1": SIGNED}
"""The values of `Image.NominalPixelRange`, in ONNX's own standard."""
_NAME_KEYS = ("names", "classes", "class_names", "labels", "id2label")


def with_metadata(model: LoadedModel, path: Path, session: InferenceSession) -> LoadedModel:
    stated = session.get_modelmeta().custom_metadata_map
    model = _from_properties(model, {key.lower(): value for key, value in stated.items()})
    folder = path.parent.parent if path.parent.name == "onnx" else path.parent
    if session.get_inputs()[0].name != "pixel_values":  # so the files beside it are another's
        return model
    try:
        if (file := folder / "config.json").is_file():
            model = replace(
                model, classes=stated_names(json.loads(read_text(file)).get("id2label"))
            )
        if (file := folder / "preprocessor_config.json").is_file():
            model = _from_processor(model, json.loads(read_text(file)))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ModelError(f"cannot read {file}, which describes {path.name}: {error!r}") from error
    return model


def _from_properties(model: LoadedModel, stated: Mapping[str, str]) -> LoadedModel:
    for key in filter(stated.get, _NAME_KEYS):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):  # it means another thing
            model = replace(model, classes=stated_names(ast.literal_eval(stated[key])))
    if stated.get("author") == "Ultralytics":
        model = replace(model, normalisation=model.normalisation or UNIT, crop=1, squash=False)
    named = _RANGES.get(stated.get("image.nominalpixelrange", "").lower())
    if normalisation := model.normalisation or named:
        bgr = stated.get("image.bitmappixelformat", "").lower() == "bgr8"
        model = replace(model, normalisation=replace(normalisation, bgr=bgr))
    return model


def _from_processor(model: LoadedModel, config: Mapping[str, Any]) -> LoadedModel:
    """From the settings of a Hugging Face image processor."""
    size = config.get("size") or config["crop_size"]
    resized = shape = _sides(size)
    crop, squash = 1.0, isinstance(size, int) or "height" in size
    if config.get("crop_size") and config.get("do_center_crop", True):
        shape = _sides(config["crop_size"])
        crop, squash = shape[0] / resized[0], squash and not isinstance(size, int)
    if "crop_pct" in config:  # ConvNeXt's, which crops only below this size
        crop, squash = (config["crop_pct"], False) if shape[0] < 384 else (1, True)
    unit = 255 * config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 255
    normalises = config.get("do_normalize", "image_mean" in config)
    mean, std = (
        tuple(np.broadcast_to(each, 3).astype(float) / unit)
        for each in ((config["image_mean"], config["image_std"]) if normalises else (0, 1))
    )
    stated = Normalisation(mean, std, config.get("do_flip_channel_order", False))
    return replace(
        model,
        shape=model.shape or shape,
        normalisation=model.normalisation or stated,
        crop=min(crop, 1),
        squash=squash,
        resampling=Image.Resampling(config.get("resample", 2)).name.lower(),
    )


def _sides(size: int | Mapping[str, int]) -> tuple[int, int]:
    if isinstance(size, int):
        return size, size
    return (size["height"], size["width"]) if "height" in size else _sides(size["shortest_edge"])
