"""The `default` preset for a whole batch of tensors at once, in torch and on the batch's device.

It is the simulation that the networks were trained in, which reads what the camera would. The
networks run in floats and not in 8 bits, so a picture is near that of `reconstruct`, not equal.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import BLOCKS, CELL
from foveate.ledger import Totals
from foveate.observer.networks.models import OPERATIONS, POLICY, RECONSTRUCTOR, as_models
from foveate.observer.networks.tiles import STRIDE
from foveate.observer.presets import find_preset
from foveate.observer.superpixel.gaze import ASKS, first_look
from foveate.options import DEFAULTS, Options, allowance
from foveate_training.devices import place
from foveate_training.superpixel.networks import PolicyNet, ReconstructorNet
from foveate_training.superpixel.simulation import Cameras, Canvases, episodes
from foveate_training.weights import load_weights

MOST_PIXELS = 64 * 224 * 224
"""A batch is done in parts of at most this many pixels, or else of one image."""
LUMA = (0.299, 0.587, 0.114)


def can_run(batch: Tensor, options: Options) -> bool:
    """Whether the simulation has this camera, and the models' folder has weights for torch."""
    own = {name: getattr(options, name) for name in ("budget", "seed", "models", "provider")}
    return (
        options == replace(DEFAULTS, **own)
        and options.budget != 1
        and batch.shape[1] in (1, 3)
        and (batch.is_floating_point() or batch.dtype == torch.uint8)
        and all(side and side % CELL == 0 for side in batch.shape[2:])
        and all(path.is_file() for path in _weights(options))
    )


@torch.no_grad()
def foveate_batch(batch: Tensor, options: Options) -> tuple[Tensor, Totals]:
    """The pictures of N×C×H×W scenes, which are uint8 or floats in 0..1, and what was read."""
    _, channels, height, width = batch.shape
    count = allowance(options.budget or find_preset(options.preset).budget, height, width)
    files = ((path, path.stat().st_mtime_ns) for path in _weights(options))
    policy, reconstructor = (_network(*file, batch.device) for file in files)
    white = 255 if batch.is_floating_point() else 1
    pictures, totals = [], Totals()
    for part in torch.split(batch.as_subclass(Tensor), max(MOST_PIXELS // (height * width), 1)):
        scenes = (part.float() * white).round().expand(-1, 3, -1, -1)
        none = scenes.new_zeros(len(scenes), 1, 1, 1)
        with torch.autocast(batch.device.type, enabled=False):
            canvases = episodes(
                scenes,
                Cameras(none + count, none, none),
                lambda *x: _padded(policy, *x),
                exact=True,
            )
            (picture,) = _padded(reconstructor, *canvases[-1])
        picture, canvas = picture.clamp(0, 255).round(), canvases[-1].means
        grey = (picture * picture.new_tensor(LUMA).view(3, 1, 1)).sum(1, keepdim=True).round()
        saw_grey = (canvas == canvas[:, :1]).flatten(1).all(1).view(-1, 1, 1, 1)
        pictures.append(torch.where(saw_grey, grey, picture)[:, :channels] / white)
        totals += _totals(canvases, height, width, count)
    return torch.cat(pictures).to(batch.dtype).contiguous().as_subclass(type(batch)), totals


def _weights(options: Options) -> list[Path]:
    models = as_models(options.models)
    return [models.file(name).with_suffix(".safetensors") for name in (POLICY, RECONSTRUCTOR)]


@lru_cache(maxsize=16)
def _network(path: Path, written: int, device: torch.device) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # making a network draws from the user's generator
        return place(load_weights(path, PolicyNet, ReconstructorNet), device).eval()


def _padded(network: nn.Module, canvas: Tensor, depth: Tensor) -> list[Tensor]:
    """The network's outputs, with the edges repeated up to the sides that it takes."""
    cells = [2 * side // CELL for side in depth.shape[2:]]
    more = [-side % STRIDE for side in cells]

    def pad(planes: Tensor) -> Tensor:
        down, across = (planes.shape[2] // cells[0] * extra for extra in more)
        return F.pad(planes, (0, across, 0, down), "replicate")

    def cut(planes: Tensor) -> Tensor:
        scale = planes.shape[2] // (cells[0] + more[0])
        return planes[:, :, : scale * cells[0], : scale * cells[1]]

    outputs = network(pad(canvas), pad(depth))
    return list(map(cut, outputs if isinstance(outputs, list) else [outputs]))


def _totals(canvases: Sequence[Canvases], height: int, width: int, count: int) -> Totals:
    """The ledger's count of the glimpses that `details.readouts` would make of these canvases."""
    frames, look = len(canvases[0].means), first_look(height, width, count)
    first = (look.count * CELL**2 // (height * width)).bit_length() // 2
    counts, reads = [], []
    for block, (before, after) in list(zip(BLOCKS, pairwise(canvases), strict=True))[first:]:
        read = (after.depth > before.depth)[:, :3, :: block // 2, :: block // 2]
        across, down, diagonal = read.unbind(1)
        glimpses = torch.stack((across | down, across & down & ~diagonal))
        rows = glimpses.any(3).sum() + diagonal.any(2).sum()
        reads.append(read.flatten(1).any(1))
        counts.append(torch.stack((glimpses.flatten(2).any(2).sum(), read.sum(), rows)))
    asks = torch.stack(reads[:ASKS]).sum()  # the camera's policy is not asked once nothing is left
    glimpses, samples, rows, asked = torch.cat((torch.stack(counts).sum(0), asks[None])).tolist()
    samples += frames * look.count
    step = STRIDE * CELL
    operations = asked * OPERATIONS[POLICY] + frames * OPERATIONS[RECONSTRUCTOR]
    return Totals(
        frames,
        glimpses=frames + glimpses,
        samples=samples,
        pixels_read=samples,
        scene_pixels=frames * height * width,
        conversions=3 * samples,
        rows=frames * look.rows_read + rows,
        scene_rows=frames * height,
        operations=operations * (height + -height % step) * (width + -width % step),
    )
