"""The `default` loop for a whole batch of scenes at once, in torch and with fixed shapes.

A test checks that it gives the same canvas as the product's camera and observer. A block's
quarters are laid out as N×C×rows×2×columns×2.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.camera.camera import SHAKE_ERROR
from foveate.camera.superpixels import BLOCKS, CELL, RINGS
from foveate.light import SRGB
from foveate.observer.superpixel.canvas import (
    AMPLIFICATION,
    DETAIL_VARIANCE,
    DIAGONAL,
    ROUNDING_VARIANCE,
)
from foveate.observer.superpixel.details import MOST_NOISE
from foveate.observer.superpixel.gaze import ASKS, FIRST_LOOKS
from foveate_training.dataset import uniform
from foveate_training.devices import autocast, compiled

type BatchPolicy = Callable[[Tensor, Tensor], Sequence[Tensor]]
"""From canvases at bin 2 and their depth, the worth of every detail, as `PolicyNet` gives it."""

USUAL_BUDGET, BUDGET_SPREAD = 0.1, 0.7
"""Budgets are drawn log-normally: the median, and the standard deviation of the log."""
NOISY, SHAKEN, STEERED = 0.1, 0.05, 0.04
"""The shares of episodes with read noise, with camera shake, and with a fovea placed by hand."""
LATE = 0.2
"""The share of budgets so large that the policy's second answer is for the finest blocks."""


class Cameras(NamedTuple):
    """For each scene, as N×1×1×1: the samples that may be read, the read noise and the shake."""

    allowance: Tensor
    noise: Tensor
    shake: Tensor


class Canvases(NamedTuple):
    """N×3 planes of mean colours on some grid, and their N×4 planes of depth at bin 2."""

    means: Tensor
    depth: Tensor

    def at(self, side: int) -> Tensor:
        return _grown(self.means, 2 * self.depth.shape[2] // (side * self.means.shape[2]))


def budgets(scenes: Tensor) -> Tensor:
    """A random budget for each scene, as N×1×1×1."""
    spread = BUDGET_SPREAD * torch.randn(len(scenes), 1, 1, 1, device=scenes.device)
    return (USUAL_BUDGET * spread.exp()).clamp(0.02, 0.95)


def look(scenes: Tensor, policy: BatchPolicy) -> list[Canvases]:
    """The canvases of an episode on each square scene, with a random budget and camera."""
    side = scenes.shape[-1]
    noisy, shaken, steered = (uniform(scenes) < share for share in (NOISY, SHAKEN, STEERED))
    noise = noisy * uniform(scenes, 0.8, 3.3)
    y, x = uniform(scenes, 0, side), uniform(scenes, 0, side)
    middles = (torch.arange(block / 2, side, block, device=scenes.device) for block in BLOCKS)
    rings = [  # the worth that reads rings round one point, as a `Fovea` does
        -torch.hypot(middle[:, None] - y, middle - x) / reach
        for middle, reach in zip(middles, RINGS, strict=True)
    ]

    def guide(canvas: Tensor, depth: Tensor) -> list[Tensor]:
        with autocast(scenes.device):
            worth = policy(canvas, depth)
        return [torch.where(steered, *pair) for pair in zip(rings, worth, strict=True)]

    allowance = (budgets(scenes) * side**2).floor()
    return episodes(scenes, Cameras(allowance, noise, shaken.float()), guide)


def policy_inputs(canvases: Sequence[Canvases]) -> Canvases:
    """Each episode's first canvas, and then its second or, for a share `LATE`, its third."""
    first, second, third, _ = canvases
    late = uniform(first.depth) < LATE
    return Canvases(
        torch.cat((first.at(2), torch.where(late, third.at(2), second.at(2)))),
        torch.cat((first.depth, torch.where(late, third.depth, second.depth))),
    )


@torch.no_grad()
def episodes(
    scenes: Tensor, cameras: Cameras, policy: BatchPolicy, exact: bool = False
) -> list[Canvases]:
    """The canvases before each block size is split, and at the end.

    An `exact` camera has no noise or shake. Then nothing is drawn at random, or compiled.
    """
    split, read_noise = (_split, None) if exact else (_compiled_split, cameras.noise)
    count, _, height, width = scenes.shape
    noise = torch.hypot(cameras.noise, SHAKE_ERROR * cameras.shake)
    direct = noise > MOST_NOISE
    cells = height * width // CELL**2
    # How many block sizes the first look has split already.
    first = sum(
        (cells * (CELL // side) ** 2 <= share * cameras.allowance for side, share in FIRST_LOOKS),
        torch.zeros_like(noise),
    )
    left = cameras.allowance - cells * torch.pow(4, first)
    depth = F.pad(noise.round(), (0, 0, 0, 0, 3, 0)).expand(count, 4, height // 2, width // 2)
    light = _decoded(scenes)
    canvases = [Canvases(_sampled(F.avg_pool2d(light, CELL), read_noise), depth)]
    worth: Sequence[Tensor] = ()
    for level, block in enumerate(BLOCKS):
        canvas = canvases[-1]
        fresh = policy(canvas.at(2), canvas.depth)
        asks = level - first < ASKS
        worth = [torch.where(asks, *pair) for pair in zip(fresh, worth or fresh, strict=True)]
        whole = level < first
        splittable = canvas.depth[:, DIAGONAL, None, :: block // 2, :: block // 2] == level
        ranks = _ranks(worth[level:], splittable & ~whole, direct)
        chosen = _best(ranks, torch.where(direct, left // 2, left))
        left = left - chosen.sum((1, 2, 3), keepdim=True) * (1 + direct)
        seen = light if exact else _shaken(light, cameras.shake * ~whole)
        quarters = F.avg_pool2d(seen, block // 2)
        mean_variance = (ROUNDING_VARIANCE + noise**2) * torch.pow(
            AMPLIFICATION, (level - first).relu()
        )
        chosen = chosen | whole
        means = split(
            canvas.means, quarters, chosen, direct | whole, read_noise, noise, mean_variance
        )
        known = _grown((chosen | chosen[:, DIAGONAL, None]).float(), block // 2)
        canvases.append(Canvases(means, canvas.depth + F.pad(known, (0, 0, 0, 0, 0, 1))))
    return canvases


def _grown(planes: Tensor, times: int) -> Tensor:
    return planes if times == 1 else F.interpolate(planes, scale_factor=float(times))


def _decoded(levels: Tensor) -> Tensor:
    """`SRGB.decode`, in torch."""
    knee, slope = SRGB.toe
    base = (levels.clamp(min=knee) / 255 + SRGB.offset) / (1 + SRGB.offset)
    return 255 * base**SRGB.gamma + slope * (levels - knee).clamp(max=0)


def _encoded(light: Tensor) -> Tensor:
    """`SRGB.encode`, in torch."""
    knee, slope = SRGB.toe
    root = (light.clamp(min=knee * slope) / 255) ** (1 / SRGB.gamma)
    return (255 * ((1 + SRGB.offset) * root - SRGB.offset)).minimum(light / slope).clamp(0, 255)


def _sampled(light: Tensor, noise: Tensor | None) -> Tensor:
    levels = _encoded(light)
    if noise is not None:
        levels = levels + noise.view(-1, *[1] * (light.dim() - 1)) * torch.randn_like(levels)
    return levels.round().clamp(0, 255)


def _shaken(scenes: Tensor, shake: Tensor) -> Tensor:
    for axis, shape in ((2, (-1, 1)), (3, (-1,))):
        moves = (torch.rand_like(shake) * (2 * shake + 1)).floor() - shake
        places = torch.arange(side := scenes.shape[axis], device=scenes.device).view(shape)
        scenes = scenes.gather(axis, (places + moves.long()).clamp(0, side - 1).expand_as(scenes))
    return scenes


def _ranks(worth: Sequence[Tensor], splittable: Tensor, direct: Tensor) -> list[Tensor]:
    """The rank of each detail at this and finer block sizes. None outranks one that it needs."""
    ceiling, levels = torch.where(splittable, torch.inf, -torch.inf), []
    for each in worth:
        across, down, diagonal = each.split(1, 1)  # type: ignore[no-untyped-call]
        across, down = across.maximum(diagonal), down.maximum(diagonal)
        weaker = across < down
        ranks = (
            across.masked_fill(direct & weaker, -torch.inf),
            down.masked_fill(direct & ~weaker, -torch.inf),
            torch.where(direct, across.minimum(down), diagonal),
        )
        levels.append(torch.cat(ranks, 1).minimum(ceiling))
        ceiling = _grown(levels[-1][:, DIAGONAL, None], 2)
    return levels


def _best(ranks: Sequence[Tensor], count: Tensor) -> Tensor:
    """Which details of the first block size are among the best `count`. Ties go to the earlier."""
    flat = torch.cat([each.flatten(1) for each in ranks], 1)
    ordered, order = flat.sort(dim=1, descending=True, stable=True)
    places = torch.arange(flat.shape[1], device=flat.device)
    bought = (places < count.view(-1, 1)) & (ordered > -torch.inf)
    chosen = torch.zeros_like(bought).scatter(1, order, bought)
    return chosen[:, : ranks[0][0].numel()].reshape(ranks[0].shape)


def _split(
    means: Tensor,
    true: Tensor,
    chosen: Tensor,
    direct: Tensor,
    read_noise: Tensor | None,
    noise: Tensor,
    mean_variance: Tensor,
) -> Tensor:
    """The means of each block's quarters once its chosen details are read. `true` is light.

    These are the canvas's Kalman updates for its patterns, in closed form.
    """
    count, _, rows, columns = means.shape
    means, direct, noise, mean_variance, chosen = (
        each[:, :, :, None, :, None]
        for each in (_decoded(means), direct, noise, mean_variance, chosen)
    )
    across, down, diagonal = chosen.split(1, 1)  # type: ignore[no-untyped-call]
    true = true.reshape(count, 3, rows, 2, columns, 2)
    quarters, sides, layers = (
        _decoded(_sampled(each, read_noise))
        for each in (true, true.mean(3, keepdim=True), true.mean(5, keepdim=True))
    )
    variance, detail = ROUNDING_VARIANCE + noise**2, DETAIL_VARIANCE / 4

    across_signs = 1.0 - 2 * torch.arange(2, device=means.device)
    down_signs = across_signs.view(2, 1, 1)
    is_read = across_signs + down_signs > -2  # all quarters but the last

    total = mean_variance + detail + variance
    by_left = across * (sides[..., :1] - means) / total
    by_top = down * (layers[:, :, :, :1] - means - mean_variance * by_left) / total
    halves = by_left * (mean_variance + detail * across_signs) + by_top * (
        mean_variance + detail * down_signs
    )

    surprise = (quarters - means) * is_read
    shared = (
        surprise.sum((3, 5), keepdim=True) * (mean_variance - detail) / (total + 2 * mean_variance)
    )
    trust = DETAIL_VARIANCE / (DETAIL_VARIANCE + variance)
    three = shared + trust * (surprise - shared) * is_read

    derived = means + torch.where(diagonal, three, halves)
    read = quarters.where(diagonal, sides.where(across, layers.where(down, means)))
    return _encoded(torch.where(direct, read, derived)).reshape(count, 3, 2 * rows, 2 * columns)


_compiled_split = compiled(_split)
