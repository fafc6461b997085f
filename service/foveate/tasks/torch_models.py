"""Loading and calling torch classifiers: timm's, transformers' and users' own."""

import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import timm
import timm.data
import torch
from huggingface_hub import constants
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from foveate.errors import FoveateError, ModelError
from foveate.tasks import hugging_face
from foveate.tasks.class_names import stated_names
from foveate.tasks.preprocessing import LoadedModel, Size, Transform, as_shape

# The hub's client fails at random with "timeout is too large" where this is set to over 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 24 * 3600)


def pretrained(name: str) -> Any:
    """A timm model with its weights, frozen and channels-last."""
    try:
        model = timm.create_model(name, pretrained=True)
    except Exception as error:  # timm, the hub and the network each raise their own
        raise ModelError(
            f"cannot load {name!r} as a timm model, a Hugging Face one or an .onnx file: {error}"
        ) from error
    model.eval()
    if isinstance(model, timm.models.ResNet):
        _fold_batch_norms(model)
    return model.requires_grad_(False).to(memory_format=torch.channels_last)


def _fold_batch_norms(resnet: nn.Module) -> None:
    """A sixth faster. In timm's ResNets a batch norm always follows the convolution before it."""
    for module in list(resnet.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(module.named_children())):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(module, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(module, norm_name, nn.Identity())


def load(name: str) -> Any:
    """The model of a timm name, a Hugging Face name or folder, or `module:name`."""
    if is_import(name):
        return _imported(name)
    config = Path(name, "config.json")
    if config.is_file() and b"pretrained_cfg" in config.read_bytes():
        return pretrained(f"local-dir:{name}")
    if config.is_file() or re.fullmatch(r"(?!timm/)[\w.-]+/[\w.-]+", name):
        return hugging_face.pretrained(name)
    return pretrained(f"hf-hub:{name}" if name.startswith("timm/") else name)


def is_import(name: str) -> bool:
    return bool(re.fullmatch(r"(?!hf_hub:)[\w.]+:[\w.]+", name))


def _imported(name: str) -> nn.Module:
    try:
        found = pkgutil.resolve_name(name)
        model = found if isinstance(found, nn.Module) else found()
    except Exception as error:  # it is the user's code
        raise ModelError(f"cannot load the model {name!r} as module:name: {error!r}") from error
    if not isinstance(model, nn.Module):
        raise ModelError(
            f"expected {name} to be a torch module, or a function that returns one, "
            f"got {type(model).__name__}"
        )
    for module in model.modules():  # an exported model refuses `eval`
        module.training = False
    return model


def from_torch(
    source: Any, half: bool, size: Size | None, crop: float | None, squash: bool | None
) -> LoadedModel:
    """A name for `load`, a module or a pipeline. timm's own transform takes the last three."""
    name, transform = source if isinstance(source, str) else type(source).__name__, None
    if isinstance(source, str):
        source = load(source).to("cuda" if torch.cuda.is_available() else "cpu")
    elif not isinstance(source, nn.Module):
        source, transform = source.model, hugging_face.as_transform(source.image_processor)
        name = source.name_or_path or name
    run = predictor(source, half)

    def predict(inputs: NDArray[np.float32]) -> Tensor:
        try:
            return scores_of(run(inputs), name)
        except FoveateError:
            raise
        except Exception as error:  # it is the user's code
            raise ModelError(
                f"{name} failed on pictures of {inputs.shape[1]}×{inputs.shape[2]}: {error!r}. "
                "If it takes another size, give that with --size"
            ) from error

    model = unwrapped(source)
    loaded = LoadedModel(name, predict, channels_of(model), classes=_own_names(model))
    if hugging_face.is_transformers(model):
        return _with_transformers_config(loaded, model, transform)
    if getattr(model, "pretrained_cfg", None):
        return _with_timm_config(loaded, model, size, crop, squash)
    return loaded


def unwrapped(model: nn.Module) -> Any:
    """The module inside `torch.compile` or a parallel wrapper."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(inner) if (inner := getattr(model, "_orig_mod", None)) is not None else model


def channels_of(model: nn.Module) -> int:
    """1 if its first kernel takes one channel, else 3."""
    first = next((each for each in model.parameters() if each.dim() > 1), None)
    return 1 if first is not None and first.dim() == 4 and first.shape[1] == 1 else 3


def scores_of(output: Any, name: str) -> Tensor:
    """The scores in what a module returns."""
    if isinstance(output, Mapping):
        if "logits" not in output and (len(output) > 1 or hugging_face.is_transformers(output)):
            raise ModelError(f"{name} has no head: it gives {', '.join(output)}, and no logits")
        output = output["logits"] if "logits" in output else next(iter(output.values()))
    scores: Tensor = output[0] if isinstance(output, tuple | list) else output
    return scores.flatten(1) if scores.shape[2:] == (1, 1) else scores


def predictor(model: nn.Module, half: bool) -> Callable[[NDArray[np.float32]], Any]:
    """The model, as a function of normalised N×H×W×3 pictures."""
    like = next(model.parameters(), torch.empty(0))

    def predict(pictures: NDArray[np.float32]) -> Any:
        precision = torch.autocast(like.device.type, torch.bfloat16, enabled=half)
        with evaluating(model), torch.inference_mode(), precision:
            # A model that calls `view` fails on an input whose channels come last in memory.
            planes = torch.from_numpy(pictures).permute(0, 3, 1, 2)
            return model(planes.to(like, memory_format=torch.contiguous_format, copy=True))

    return predict


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """The caller may be in the middle of training this model."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


def _with_transformers_config(
    loaded: LoadedModel, model: Any, transform: Transform | None
) -> LoadedModel:
    config, logits, side = model.config, loaded.predict, getattr(model.config, "image_size", None)
    retrained = _classes_of(getattr(model, "classifier", None)) not in (0, config.num_labels)
    if getattr(config, "problem_type", None) == "multi_label_classification":
        loaded = replace(loaded, predict=lambda inputs: torch.as_tensor(logits(inputs)).sigmoid())
    return replace(
        loaded,
        shape=as_shape(side) if side else None,
        transform=transform or hugging_face.own_transform(model),
        classes=() if retrained else loaded.classes,
        retrained=retrained,
    )


def _with_timm_config(
    loaded: LoadedModel, model: Any, size: Size | None, crop: float | None, squash: bool | None
) -> LoadedModel:
    stated, outputs = model.pretrained_cfg, _outputs(model)
    if outputs == 0:
        raise ModelError(f"{loaded.name} has no head: it gives features. Expected a classifier")
    config = timm.data.resolve_model_data_config(model)
    built_for = getattr(getattr(model, "patch_embed", None), "img_size", None)
    shape = as_shape(size or built_for or config["input_size"][1:])
    config |= {"input_size": (loaded.channels, *shape), "crop_pct": crop or config["crop_pct"]}
    if squash is not None:
        config["crop_mode"] = "squash" if squash else "center"
    if len(config["mean"]) == 1:  # the transform is given colour, and the grey is taken after it
        config |= {"mean": tuple(config["mean"]) * 3, "std": tuple(config["std"]) * 3}
    retrained = outputs not in (None, stated.get("num_classes", outputs))
    names = [] if retrained else stated_names(stated.get("label_names")) or _imagenet_names(model)
    return replace(
        loaded,
        transform=replace(Transform.of(timm.data.create_transform(**config)), framed=shape),
        crop=config["crop_pct"],
        squash=config["crop_mode"] == "squash",
        resampling=config["interpolation"],
        classes=loaded.classes or names,
        retrained=retrained,
    )


def _outputs(model: Any) -> int | None:
    """The classes of a timm model's head, which its user may have replaced. None if unknown."""
    if not hasattr(model, "get_classifier"):
        return 0 if hasattr(model, "feature_info") else None
    head = model.get_classifier()
    return _classes_of(head[0] if isinstance(head, tuple) else head)


def _classes_of(head: nn.Module | None) -> int:
    weights = [] if head is None else list(head.parameters())
    return len(weights[-1]) if weights else 0


def _own_names(model: Any) -> list[list[str]]:
    """The names in a transformers config, or those that were copied from an `ImageFolder`."""
    if isinstance(numbers := getattr(model, "class_to_idx", None), Mapping):
        return stated_names({number: name for name, number in numbers.items()})
    names = stated_names(getattr(getattr(model, "config", None), "id2label", None))
    if len(names) >= 1000 and names[-1000][0] == "tench":  # a background may come first
        ids = timm.data.ImageNetInfo("imagenet-1k").label_names()
        for aliases, wnid in zip(names[-1000:], ids, strict=True):
            aliases.append(wnid)
    return names or stated_names(getattr(model, "classes", None))


def _imagenet_names(model: nn.Module) -> list[list[str]]:
    """Each output's words and WordNet id, if the model has the classes of an ImageNet."""
    if not (subset := timm.data.infer_imagenet_subset(model)):
        return []
    info = timm.data.ImageNetInfo(subset)
    words = map(info.label_name_to_description, info.label_names())
    return [
        [*text.split(", "), text, wnid]
        for text, wnid in zip(words, info.label_names(), strict=True)
    ]
