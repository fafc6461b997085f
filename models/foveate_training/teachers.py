"""Teachers: frozen classifiers whose features say what a picture must get right."""

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.errors import ModelError
from foveate.tasks.torch_models import pretrained
from foveate_training.hardware import DEVICE, PRECISION

TEMPERATURE = 2.0


class Teacher:
    """A timm model that takes N×3×H×W grey levels. `side` is None where it takes any size.

    A transformer is refitted to pictures of side `crop`. One that cannot be is `rigid`.
    """

    def __init__(self, name: str, crop: int) -> None:
        model = None if name.lower().endswith(".onnx") else pretrained(name)
        if model is None or not hasattr(model, "forward_intermediates"):
            raise ModelError(
                f"a teacher must be a timm model that gives its features; {name} is not"
            )
        # Fifths of its depth: for a ResNet, the stages after the stem.
        self._stages = [len(model.feature_info) * n // 5 for n in range(1, 5)]
        config = model.pretrained_cfg
        self.side: int | None = config["input_size"][-1] if config.get("fixed_input_size") else None
        self.rigid = bool(self.side) and not hasattr(model, "set_input_size")
        if self.side and not self.rigid:
            model.set_input_size(img_size=(crop, crop))
            self.side = crop
        self._model = model.to(DEVICE, PRECISION, memory_format=torch.channels_last).requires_grad_(
            False
        )
        self._mean, self._std = (
            255 * torch.tensor(config[key], device=DEVICE).view(3, 1, 1) for key in ("mean", "std")
        )

    def features(self, pictures: Tensor) -> list[Tensor]:
        """The maps that its four stages give."""
        distinct = sorted(set(self._stages))  # a model of three stages gives one of them twice
        maps = self._model.forward_intermediates(
            self._prepared(pictures), indices=distinct, stop_early=True, intermediates_only=True
        )
        return [maps[distinct.index(stage)] for stage in self._stages]

    def attention(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The strength of its last features, and the gradient of its likely classes' scores."""
        pictures = pictures.detach().requires_grad_()
        final, (last,) = self._model.forward_intermediates(self._prepared(pictures), indices=1)
        scores = self._model.forward_head(final).float()
        likely = (scores.detach() / TEMPERATURE).softmax(1)
        evidence = (scores * (likely - likely.mean(1, keepdim=True))).sum()
        strength = last.detach().float().norm(dim=1, keepdim=True)
        return strength, torch.autograd.grad(evidence, pictures)[0]

    def _prepared(self, pictures: Tensor) -> Tensor:
        if self.side and self.side != pictures.shape[-1]:
            pictures = F.interpolate(pictures, self.side, mode="bilinear", antialias=True)
        return ((pictures - self._mean) / self._std).to(
            PRECISION, memory_format=torch.channels_last
        )
