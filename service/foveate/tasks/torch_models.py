"""Loading and calling models from timm and torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import timm
import timm.data
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from foveate.errors import ModelError


def pretrained(name: str) -> Any:
    """A timm model with its weights, frozen and channels-last."""
    try:
        model = timm.create_model(name, pretrained=True)
    except Exception as error:  # timm, the hub and the network each raise their own
        raise ModelError(
            f"cannot load {name!r} as a timm model or an .onnx file: {error}"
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


def load(source: Any) -> Any:
    """A module as it is, or the timm model of this name, on a GPU if there is one."""
    if not isinstance(source, str):
        return source
    return pretrained(source).to("cuda" if torch.cuda.is_available() else "cpu")


def predictor(model: nn.Module, half: bool) -> Callable[[NDArray[np.float32]], Any]:
    """The model, as a function of normalised N×H×W×3 pictures."""
    like = next(model.parameters(), torch.empty(0))

    def predict(pictures: NDArray[np.float32]) -> Any:
        precision = torch.autocast(like.device.type, torch.bfloat16, enabled=half)
        with _evaluating(model), torch.inference_mode(), precision:
            return model(torch.from_numpy(pictures).to(like).permute(0, 3, 1, 2))

    return predict


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    """The caller may be in the middle of training this model."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


def class_names(model: nn.Module, config: dict[str, Any]) -> list[list[str]]:
    """Each output's names: the model's own, or ImageNet's words and WordNet id."""
    if names := config.get("label_names"):
        return [[name] for name in names]
    if not (config and (subset := timm.data.infer_imagenet_subset(model))):
        return []
    info = timm.data.ImageNetInfo(subset)
    words = map(info.label_name_to_description, info.label_names())
    return [
        [*text.split(", "), text, wnid]
        for text, wnid in zip(words, info.label_names(), strict=True)
    ]
