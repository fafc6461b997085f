"""ONNX Runtime sessions: one thread each, made when first needed, once a process."""

import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import ModelError, needs
from foveate.options import CPU

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GPU_PROVIDERS = frozenset(
    f"{name}ExecutionProvider" for name in ("CUDA", "Tensorrt", "NvTensorRTRTX", "MIGraphX", "ROCM")
)

_loading = threading.Lock()


def session(path: Path, provider: str = CPU) -> InferenceSession:
    """The process's session for this file as it now stands. Threads may share it."""
    try:
        written = path.stat().st_mtime_ns
    except OSError as error:
        raise ModelError(f"cannot open the model {path}: {error.strerror}") from error
    with _loading:
        return _load(path, written, provider)


def share_arena() -> None:
    """Give this process's later sessions one memory arena. Call it once, and do not fork after.

    An arena keeps the most that it ever needed, so with one each, memory is the sum of all models'.
    """
    import onnxruntime as ort

    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))


@lru_cache(maxsize=16)
def _load(path: Path, written: int, provider: str) -> InferenceSession:
    import onnxruntime

    if provider not in (available := onnxruntime.get_available_providers()):
        raise ModelError(
            f"ONNX Runtime has no execution provider {provider!r}; it has {', '.join(available)}"
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # a plan is kept for every input shape, without bound
    options.add_session_config_entry("session.use_env_allocators", "1")  # see `share_arena`
    options.log_severity_level = 3
    graph = _for_gpu(path) if provider in GPU_PROVIDERS else path
    try:
        loaded = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=False)
    except Exception as error:  # its errors share no narrower base
        raise ModelError(f"cannot load {path} as an ONNX model: {error}") from error
    if provider not in loaded.get_providers():
        raise ModelError(f"the execution provider {provider!r} is installed but did not start")
    return loaded


def _for_gpu(path: Path) -> Path | bytes:
    """One of our own models with signed 8 bits. Any other file is left as it is."""
    with needs("gpu", "A GPU provider"):
        import onnx

        from foveate.observer.networks.signed import signed
    try:
        model = onnx.load(path, load_external_data=False)
    except Exception:  # ONNX Runtime says what is wrong with it
        return path
    if not any(each.key.startswith("foveate.") for each in model.metadata_props):
        return path
    graph: bytes = signed(onnx.load(path)).SerializeToString()
    return graph


def _forget() -> None:
    global _loading
    _loading = threading.Lock()
    _load.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)  # sessions do not survive a fork
