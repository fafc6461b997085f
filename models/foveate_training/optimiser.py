"""Muon for the convolutions' kernels and AdamW for the rest, as one optimiser."""

from typing import Any

import torch
from torch import Tensor, nn


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)


class Optimiser:
    def __init__(self, network: nn.Module, decay: float) -> None:
        """The network must be channels-last: Muon takes matrices, so it steps flat views."""
        self._parameters = list(network.parameters())
        self._kernels = [p for p in self._parameters if p.ndim == 4 and len(p) >= 16]
        self._matrices = [nn.Parameter(_matrix(kernel.data)) for kernel in self._kernels]
        rest = [p for p in self._parameters if p.ndim != 4 or len(p) < 16]
        self._parts: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon(self._matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0),
        )

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        nn.utils.clip_grad_norm_(self._parameters, 1.0)
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
