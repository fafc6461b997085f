"""Models from transformers, with their own processors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from PIL import Image

from foveate.errors import ModelError, needs
from foveate.tasks.preprocessing import Transform

_LOADERS = {
    "classifier": "AutoModelForImageClassification",
    "detector": "AutoModelForObjectDetection",
    "reader": "AutoModelForImageTextToText",
}
_UNUSED = re.compile(r"num_batches|^encoder\.pooler")
"""Weights that a whole model may lack, since no answer depends on them."""


def is_transformers(thing: object) -> bool:
    """Whether it is one of that library's models, processors or pipelines, or derives from one."""
    return any(kind.__module__.startswith("transformers.") for kind in type(thing).__mro__)


def pretrained(name: str, role: str = "classifier") -> Any:
    """The classifier, detector or reader of this name on the hub, or in this folder."""
    with _quietly() as transformers:
        try:
            model, loading = getattr(transformers, _LOADERS[role]).from_pretrained(
                name, output_loading_info=True, trust_remote_code=False
            )
        except Exception as error:  # transformers, the hub and the network each raise their own
            cause = str(error).partition("\n")[0]
            raise ModelError(f"cannot load {name!r} as a Hugging Face {role}: {cause}") from error
    if missing := sorted(key for key in loading["missing_keys"] if not _UNUSED.search(key)):
        raise ModelError(
            f"{name} has no trained head: its weights lack {missing[0]}. Expected a {role}"
        )
    return model


def own_transform(model: Any) -> Transform | None:
    """The processor that was saved with a transformers model, if there is one."""
    source = getattr(model, "name_or_path", "")
    if not (is_transformers(model) and source):
        return None
    with _quietly() as transformers:
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(
                source, trust_remote_code=False
            )
        except OSError, ValueError:
            return None
    return as_transform(processor)


def as_transform(transform: Any) -> Transform:
    """A processor, or any callable from a PIL image to channels × H × W."""
    return Transform.of(partial(_processed, transform) if is_transformers(transform) else transform)


def _processed(processor: Any, image: Image.Image) -> Any:
    return processor(images=image, return_tensors="pt")["pixel_values"][0]


@contextmanager
def _quietly() -> Iterator[Any]:
    """Without its bars and its table of missing weights, which our own error explains."""
    with needs("train", "A Hugging Face classifier"):
        import transformers
    log: Any = transformers.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield transformers
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
