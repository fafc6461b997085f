"""Feature maps from any torch model, caught as its activation functions run.

Hooks would miss the functions that are no modules, and all that a scripted model does.
"""

import math
from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_FUNCTIONS = frozenset(
    "relu leaky_relu _prelu_kernel elu celu gelu silu mish hardswish hardtanh tanh softplus".split()  # noqa: SIM905
)


class Activations(TorchDispatchMode):
    """While it is entered, it keeps the output of each activation function."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._outputs: list[Tensor] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **(kwargs or {}))
        if func.overloadpacket.__name__.removesuffix("_") in _FUNCTIONS:
            self._outputs.append(output)
        return output

    def maps(self, inputs: Tensor) -> list[Tensor]:
        """In order, as N×C×H×W. Those of one position count only if no other has more."""
        maps = [
            _as_map(each)
            for each in self._outputs
            if len(each) == len(inputs) and 1 < each.dim() < 5
        ]
        return [each for each in maps if each.shape[2:].numel() > 1] or maps or [inputs]


def _as_map(features: Tensor) -> Tensor:
    match features.shape:
        case (_, _):
            return features[..., None, None]
        case (_, tokens, _):  # a transformer's class tokens come before its patches
            side = math.isqrt(tokens)
            return features[:, -side * side :].mT.reshape(len(features), -1, side, side)
        case (_, rows, columns, channels) if rows == columns != channels:
            return features.movedim(3, 1)
    return features
