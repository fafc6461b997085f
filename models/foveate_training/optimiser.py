"""Muon for the convolutions' kernels and Adam for the rest, as one optimiser.

Muon (Jordan et al. 2024) steps a matrix along its momentum with every singular value set near 1.
`timm.optim.Muon` does the same one matrix at a time, always in bfloat16. On a CPU core without
bfloat16 it took 0.91 s for a step of the reconstructor's kernels, where this took 0.23 s.
"""

from typing import Any

import torch
from torch import Tensor, nn

from foveate_training.devices import precision

MOMENTUM = 0.95
QUINTIC = (3.4445, -4.7750, 2.0315)


class Optimiser:
    """Set `rate` in place. `decay` is the kernels' weight decay. Without `muon`, plain Adam."""

    def __init__(self, network: nn.Module, decay: float = 0.0, muon: bool = True) -> None:
        self._parameters = [p for p in network.parameters() if p.requires_grad]
        self.rate, self._decay = self._parameters[0].new_zeros(()), decay
        self._kernels = [p for p in self._parameters if muon and p.ndim == 4 and len(p) >= 16]
        shapes = [(len(kernel), kernel[0].numel()) for kernel in self._kernels] or [(0, 0)]
        # Padding a matrix with zeros leaves its singular vectors alone, so all share one batch.
        rows, columns = map(max, zip(*shapes, strict=True))
        self._momenta = self.rate.new_zeros(len(self._kernels), rows, columns)
        self._adam = torch.optim.Adam(
            [p for p in self._parameters if p not in set(self._kernels)],
            self.rate,
            betas=(0.9, 0.99),
            capturable=self.rate.is_cuda,
            foreach=self.rate.is_cuda,
        )

    def step(self, loss: Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward(inputs=self._parameters)  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._adam.step()
        if self._kernels:
            self._step_kernels(self._kernels)

    @torch.no_grad()
    def _step_kernels(self, kernels: list[nn.Parameter]) -> None:
        gradients = torch.zeros_like(self._momenta)
        for matrix, kernel in zip(gradients, kernels, strict=True):
            if kernel.grad is not None:
                _corner(matrix, kernel).copy_(kernel.grad)
        self._momenta.lerp_(gradients, 1 - MOMENTUM)
        steps = self.rate * _orthogonal(gradients.lerp(self._momenta, MOMENTUM)).float()
        torch._foreach_mul_(list[Tensor](kernels), 1 - self.rate * self._decay)
        for matrix, kernel in zip(steps, kernels, strict=True):
            scale = 0.2 * max(len(kernel), kernel[0].numel()) ** 0.5  # to the size of Adam's steps
            kernel.sub_(_corner(matrix, kernel), alpha=scale)

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()["state"]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._momenta.copy_(state["momenta"])
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state["adam"]})
        self._adam.param_groups[0]["lr"] = self.rate  # loading made a copy


def _corner(matrix: Tensor, kernel: Tensor) -> Tensor:
    """The part of a padded matrix that belongs to this kernel, in the kernel's shape."""
    return matrix[: len(kernel), : kernel[0].numel()].unflatten(1, kernel.shape[1:])  # type: ignore[no-any-return,no-untyped-call]


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton–Schulz steps."""
    a, b, c = QUINTIC
    x: Tensor = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.to(precision(x.device))
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
