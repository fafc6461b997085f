"""Where training runs, and at what precision."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

N = TypeVar("N", bound=torch.nn.Module)

if torch.cuda.is_available():
    DEVICE, _NATIVE = torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False)
else:
    DEVICE = torch.device("cpu")
    _NATIVE = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))

PRECISION = torch.bfloat16 if _NATIVE else torch.float32
"""Emulated bfloat16 is far slower than float32."""


def fast() -> AbstractContextManager[Any]:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_NATIVE)


def place(network: N) -> N:
    """On the device and channels-last, as the optimiser needs."""
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def batch(planes: Sequence[NDArray[Any]]) -> torch.Tensor:
    """N×C×H×W on the device, channels-last."""
    return torch.from_numpy(np.stack(planes)).to(DEVICE, memory_format=torch.channels_last)


def scenes(pictures: Sequence[NDArray[np.uint8]]) -> torch.Tensor:
    """Pictures as N×3×H×W grey levels."""
    return batch([np.moveaxis(picture, -1, 0) for picture in pictures]).float()
