"""Where training runs, at what precision, and how a GPU is kept busy."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

ON_GPU = torch.cuda.is_available()
if ON_GPU:
    DEVICE, _NATIVE = torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False)
    torch.backends.cudnn.benchmark = True
else:
    DEVICE = torch.device("cpu")
    _NATIVE = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))

DEVICE_NAME = torch.cuda.get_device_name() if ON_GPU else "a CPU"
PRECISION = torch.bfloat16 if _NATIVE else torch.float32
"""Emulated bfloat16 is far slower than float32."""


def fast() -> AbstractContextManager[Any]:
    # A CUDA graph cannot hold autocast's cache of weights.
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_NATIVE, cache_enabled=False)


def place[N: torch.nn.Module](network: N) -> N:
    """On the device and channels-last, as the optimiser needs."""
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def fused[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """On a GPU, compiled to fewer kernels. On a CPU that would need a C++ compiler."""
    return torch.compile(function, dynamic=False) if ON_GPU else function


def replayed(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """On a GPU, the step as one CUDA graph: launching small kernels takes longer than they run.

    So a step has fixed shapes, draws only from torch's generator, and never waits for a value.
    """
    if not ON_GPU:
        return step
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # whatever is made on first use must exist before the capture
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=side):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay
