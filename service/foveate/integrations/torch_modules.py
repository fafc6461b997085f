"""The transform as a torch module, and a model behind it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from foveate.arrays import Colour
from foveate.errors import ImageError, needs
from foveate.integrations.transform import Foveate, without_overshoot
from foveate.tasks.conventions import note
from foveate.tasks.hugging_face import own_transform
from foveate.tasks.preprocessing import IMAGENET, Normalisation, usual_normalisations

_OTHERS = (
    Normalisation((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    Normalisation((0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2616)),
    Normalisation((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)),
)
"""CLIP's and CIFAR's two. They are too near ImageNet's to be told from it but by whole levels."""
_LEAST_LEVELS, _LEAST_SPAN = 16, 0.8
"""A batch shows its normalisation if it has this many levels, or spans this much of 0..1."""


class FoveateModule(Foveate, nn.Module):
    """What `Foveate()` gives once torch is imported. It has no parameters."""

    __call__ = nn.Module.__call__

    def __new__(cls, *_: Any, **__: Any) -> Any:
        nn.Module.__init__(self := object.__new__(cls))
        return self


class Foveated(nn.Module):
    """Undoes a batch's normalisation, foveates it, and normalises it again for `model`.

    It has the model's own checkpoint keys and attributes. `normalisation` is the one in use.
    """

    def __init__(
        self,
        step: Callable[[Tensor], Tensor],
        model: nn.Module,
        mean: Colour | None,
        std: Colour | None,
    ) -> None:
        super().__init__()
        self.step, self.model, self.training = step, model, model.training
        self._stated = _stated(model)
        self.normalisation: Normalisation | None = None
        if mean or std:
            own = self._stated or IMAGENET
            self.normalisation = replace(
                own, mean=tuple(mean or own.mean), std=tuple(std or own.std)
            )
        self.register_load_state_dict_pre_hook(_as_child)  # type: ignore[no-untyped-call]

    def forward(self, pixel_values: Tensor, *args: Any, **kwargs: Any) -> Any:
        """The input has the name that transformers gives it, so `model(**inputs)` still works."""
        batch = pixel_values.detach().float()
        normalisation = self.normalisation or self._find(batch, pixel_values.element_size() > 2)
        if (scenes := without_overshoot(undone := _undone(batch, normalisation))) is None:
            raise ImageError(
                f"the batch was not normalised with mean {normalisation.mean} and std "
                f"{normalisation.std}: undoing that gives {undone.min():.3g} to "
                f"{undone.max():.3g}. Give wrap() the right ones"
            )
        mean, std = _statistics(normalisation, batch)
        inputs = (self.step(scenes) - mean) / std
        inputs = inputs.flip(-3) if normalisation.bgr else inputs
        return self.model(inputs.to(pixel_values.dtype), *args, **kwargs)

    def _find(self, batch: Tensor, precise: bool) -> Normalisation:
        """Under the right normalisation, a batch that was made from bytes has whole levels.

        One that was resized in floats does not, and its range must tell.
        """
        channels = batch.shape[-3]
        usual = list(usual_normalisations(channels).values())
        stated = [self._stated.with_channels(channels)] if self._stated else []
        values = batch[:4] if batch.dim() == 4 else batch
        levels = len(torch.unique(values.select(-3, 0)))
        tried = [*stated, *usual, *_OTHERS * (channels == 3)]
        whole = [each for each in tried if precise and _has_whole_levels(values, each)]
        if levels < _LEAST_LEVELS:  # as in a warm-up; such a batch comes back much as it was
            possible = (
                each for each in tried if without_overshoot(_undone(batch, each)) is not None
            )
            return next(iter(whole), None) or next(possible, tried[0])
        custom = precise and levels <= 256 and values.select(-3, 0).numel() > 2048
        found = next(iter(whole + stated), None) or (None if custom else _by_range(batch, usual))
        if found is None:
            raise ImageError(
                "the model does not state how its input is normalised, and the batch fits no one "
                "usual way. Give wrap() its mean and std"
            )
        if found not in stated:
            note(f"wrap() found the batch normalised with mean {found.mean} and std {found.std}")
        self.normalisation = found
        return found

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self.model.state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self.model.load_state_dict(*args, **kwargs)

    def named_parameters(self, *args: Any, **kwargs: Any) -> Any:
        return self.model.named_parameters(*args, **kwargs)

    def named_buffers(self, *args: Any, **kwargs: Any) -> Any:
        return self.model.named_buffers(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_modules", ()) or name.startswith("_"):
            return super().__getattr__(name)
        return getattr(self.model, name)


def _as_child(_: nn.Module, state: dict[str, Any], prefix: str, *__: Any) -> None:
    """When a module that holds a `Foveated` is loaded, torch looks for the keys under `model`."""
    own = {key: state.pop(key) for key in list(state) if key.startswith(prefix)}
    state |= {f"{prefix}model.{key.removeprefix(prefix)}": value for key, value in own.items()}


def _stated(model: nn.Module) -> Normalisation | None:
    with needs("train", "Wrapping a torch model"):
        from foveate.tasks.torch_models import unwrapped
    if transform := own_transform(model := unwrapped(model)):
        return transform.normalisation
    config = getattr(model, "pretrained_cfg", None) or {}
    return Normalisation(tuple(config["mean"]), tuple(config["std"])) if "mean" in config else None


def _statistics(normalisation: Normalisation, batch: Tensor) -> Tensor:
    own = normalisation.with_channels(batch.shape[-3])
    return batch.new_tensor([own.mean, own.std])[..., None, None]


def _undone(batch: Tensor, normalisation: Normalisation) -> Tensor:
    mean, std = _statistics(normalisation, batch)
    return torch.addcmul(mean, batch.flip(-3) if normalisation.bgr else batch, std)


def _has_whole_levels(batch: Tensor, normalisation: Normalisation) -> bool:
    levels = 255 * torch.unique(_undone(batch, normalisation))
    whole = (levels - levels.round().clamp(0, 255)).abs() < 0.02
    # Erasing a patch adds a value or three. A bright batch in −1..1 has the odd levels of 0..1.
    odd = levels[whole].round() % 2
    return bool(whole.float().mean() > 0.9 and (len(odd) < _LEAST_LEVELS or not odd.all()))


def _by_range(batch: Tensor, usual: list[Normalisation]) -> Normalisation | None:
    """The one under which the batch fills 0..1, or the only one under which it is not flat."""
    spans = {
        each: float(scenes.max() - scenes.min())
        for each in usual
        if (scenes := without_overshoot(_undone(batch, each))) is not None
    }
    spans = {each: span for each, span in spans.items() if span > 0.05}
    widest = max(spans, key=spans.__getitem__, default=None)
    return widest if widest and (len(spans) == 1 or spans[widest] >= _LEAST_SPAN) else None
