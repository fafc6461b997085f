"""The presets' episodes, and the paper's networks in ONNX Runtime and in eager torch."""

from collections.abc import Callable
from functools import partial

import numpy as np
import skimage.data
import torch
import torch.nn.functional as F

import foveate
import foveate_weights
from benchmarks.pages import save
from benchmarks.timing import machine, milliseconds
from foveate.images.framing import frame
from foveate.observer.saccadic.convlstm import Recurrence, logits
from foveate.observer.saccadic.mosaic import MAP_SIDE
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.weights import load_weights

PRESET = "saccadic-4x4"
SCENE = frame(skimage.data.astronaut(), 224, crop=1)
MASKS = [glimpse.readout.mask() for glimpse in foveate.reconstruct(SCENE, preset=PRESET).glimpses]
VISITED = np.zeros(16, bool)


def in_onnx_runtime() -> object:
    recurrence = Recurrence(models := foveate.Models(), *SCENE.shape[:2])
    for n, mask in enumerate(MASKS):
        if n:
            logits(models.file(PRESET), models, recurrence.summary(), VISITED)
        recurrence.step(SCENE, mask)
    return recurrence.picture()


def in_torch(layout: torch.memory_format) -> Callable[[], object]:
    network, actor = (
        load_weights(foveate_weights.FOLDER / f"{name}.safetensors", kind)
        .eval()
        .to(memory_format=layout)
        for name, kind in (("saccadic-convlstm", ConvLSTM), (PRESET, Actor))
    )
    scene = torch.tensor(SCENE).permute(2, 0, 1)[None].float()

    @torch.inference_mode()
    def episode() -> object:
        encoded = network.encoded(scene).contiguous(memory_format=layout)
        state = [part.contiguous(memory_format=layout) for part in network.blank(encoded)]
        for n, mask in enumerate(MASKS):
            if n:
                actor(F.adaptive_avg_pool2d(state[-2], MAP_SIDE), torch.zeros(1, len(VISITED)))
            picture, state = network(encoded, torch.from_numpy(mask), state)
        return picture.round().clamp(0, 255).byte()

    return episode


def main() -> None:
    """Time the saccadic networks on one core."""
    torch.set_num_threads(1)
    calls = {
        "onnx": in_onnx_runtime,
        "torch": in_torch(torch.contiguous_format),
        "torch channels-last": in_torch(torch.channels_last),
    }
    for preset in ("default", PRESET, "saccadic-7x7"):
        calls[preset] = partial(foveate.reconstruct, SCENE, preset=preset)
    result = {"machine": machine(), "torch": torch.__version__, "ms": milliseconds(calls, 9)}
    save("saccadic/speed", result)
    print(result)
