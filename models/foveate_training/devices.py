"""What differs between a CPU and a GPU: precision, compilation and CUDA graphs."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    enabled = precision(device) == torch.bfloat16
    # A CUDA graph cannot hold autocast's cache of weights.
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)


def place[N: torch.nn.Module](network: N, device: torch.device) -> N:
    """Move the network to the device, channels-last."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def compiled[T](function: Callable[..., T]) -> Callable[..., T]:
    """Compile the function if its first argument is on a GPU. A CPU would need a C++ compiler."""
    for_gpu = cache(lambda: torch.compile(function, dynamic=False))
    return lambda first, *rest: (for_gpu() if first.is_cuda else function)(first, *rest)


def as_cuda_graph(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """The step as one CUDA graph, since launching small kernels takes longer than running them.

    The step must have fixed shapes, draw only from torch's generator, and copy nothing to or from
    the host.
    """
    torch.backends.cudnn.benchmark = True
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
