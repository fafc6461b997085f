"""Endless video to train on: real clips, and photographs that move behind and before each other."""

import math
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

LAYERS = 4
"""The background, and the things that pass before it."""
DRAWS = 48
FROM_CLIPS, FIXED = 0.4, 0.55
"""The share of episodes that show a clip, and the share of the others whose camera is fixed."""


class Draws:
    """Random numbers that hold for a whole episode, handed out in a fixed order."""

    def __init__(self, numbers: Tensor) -> None:
        self._columns = iter(numbers[..., None, None].unbind(-3))

    def between(self, low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * next(self._columns)

    def scale(self, low: float, high: float) -> Tensor:
        """Each factor between the two is as likely as any other."""
        return self.between(math.log(low), math.log(high)).exp()

    def chance(self, share: float) -> Tensor:
        return self.between() < share


class Footage(NamedTuple):
    """`frames` holds this many `photos`, and then `clips` runs of `length` frames."""

    frames: Tensor
    photos: int
    clips: int
    length: int

    @classmethod
    def of(cls, photos: Tensor, clips: Tensor) -> Self:
        """From N×3×size×size and M×length×3×size×size, in uint8. There may be no clips."""
        return cls(torch.cat((photos, clips.flatten(0, 1))), len(photos), *clips.shape[:2])


class Scenes:
    """`count` episodes side by side, in squares of `side` pixels."""

    def __init__(self, footage: Footage, count: int, side: int) -> None:
        self._frames, self._photos, self._clips, self._length = footage
        self._side, device = side, footage.frames.device
        self._numbers = torch.rand(count, LAYERS, DRAWS, device=device)
        self._time = torch.zeros(count, 1, 1, 1, device=device)
        self._front = torch.arange(LAYERS, device=device)[:, None, None] > 0
        self._along = torch.arange(side, device=device) + 0.5 - side / 2

    def advance(self, afresh: Tensor) -> None:
        """Go to the next frame, or where `afresh` is set, to the first frame of another scene."""
        drawn = torch.rand_like(self._numbers)
        self._numbers.copy_(torch.where(afresh[..., 0], drawn, self._numbers))
        self._time.copy_((self._time + 1) * ~afresh)

    def render(self) -> tuple[Tensor, Tensor, Tensor]:
        """The frames and their backgrounds, from 0 to 1, and which episodes show a clip."""
        draws, front = Draws(self._numbers), self._front
        clip = draws.chance(FROM_CLIPS if self._clips else 0)[:, :1]
        x, y = self._coordinates(draws, clip)
        wide, tall = draws.scale(6, 70), draws.scale(14, 80)
        bumps = 1 + 0.25 * torch.sin(draws.between(0.03, 0.3) * (x + y * draws.between(-1, 1)))
        within = (bumps - torch.hypot(x / wide, y / tall)) * torch.minimum(wide, tall)
        present = draws.between() < torch.where(clip, 0.08, 0.55)
        covers = (within * draws.between(0.4, 1.2) + 0.5).clamp(0, 1) * present

        layers = self._textures(draws, x, y, clip & ~front)
        picture = background = layers[:, 0]
        for n in range(1, LAYERS):
            picture = picture.lerp(layers[:, n], covers[:, n : n + 1])
        flicker = draws.between(-0.02, 0.02).relu() * torch.sin(draws.between() * self._time)
        gain = 1 + flicker[:, :1]
        return (gain * picture).clamp(0, 1), (gain * background).clamp(0, 1), clip

    def _coordinates(self, draws: Draws, clip: Tensor) -> tuple[Tensor, Tensor]:
        """Where each pixel lies on each layer. The background swings, and the others cross it."""
        front = self._front
        moves = front | (draws.between() > torch.where(clip, 0.7, FIXED))
        speed = draws.scale(0.25, 16) * moves * torch.where(clip & ~front, 0.25, 1)
        start, stop = draws.between(-100, 25).relu(), draws.between(10, 300)
        time = torch.minimum(torch.maximum(self._time, start), start + stop)

        def swing(slowest: float, fastest: float) -> Tensor:
            rate = draws.scale(slowest, fastest)
            return speed / rate * torch.sin(rate * time + draws.between(0, math.tau))

        def coordinate(along: Tensor) -> Tensor:
            shift = swing(0.02, 0.2) * torch.where(front, 0.3, 1) + 0.15 * swing(0.5, 2.5)
            crossing = speed * draws.between(-1, 1) * time + draws.between(0, 1000)
            lap = 1.6 * self._side
            return along + torch.where(front, (crossing + shift) % lap - lap / 2, shift)

        x, y = coordinate(self._along), coordinate(self._along[:, None])
        turn, zoom = swing(0.04, 0.3) / 600, (swing(0.04, 0.3) / 600).exp()
        x, y = zoom * (x * turn.cos() - y * turn.sin()), zoom * (x * turn.sin() + y * turn.cos())
        bend = draws.between(-2, 5).relu() * front
        wave, phase = draws.between(0.03, 0.2), draws.between(0.1, 1) * time
        return x + bend * torch.sin(wave * y + phase), y + bend / 2 * torch.sin(wave * x - phase)

    def _textures(self, draws: Draws, x: Tensor, y: Tensor, clip: Tensor) -> Tensor:
        """N×layers×3×side×side. A clip plays forwards and backwards in turn."""
        which, last = draws.between(), max(self._length - 1, 1)
        frame = ((self._time + draws.between(0, 2 * last).floor()) % (2 * last) - last).abs()
        in_clips = self._photos + (which * self._clips).floor() * self._length + frame
        index = torch.where(clip, in_clips, which * self._photos).long().flatten()
        pixels = self._frames[index.clamp(max=len(self._frames) - 1)].float()

        enlarged = torch.where(clip, draws.scale(0.8, 1.3), draws.scale(1, 2.6))
        step, swap = 2 / pixels.shape[-1] / enlarged, draws.chance(0.25)
        x, y = torch.where(swap, y, x), torch.where(swap, x, y)
        x = x * step * torch.where(draws.chance(0.5), -1, 1) + draws.between(-0.25, 0.25)
        grid = torch.stack((x, y * step + draws.between(-0.25, 0.25)), -1).flatten(0, 1)
        views = F.grid_sample(pixels, grid, "bicubic", "reflection", align_corners=False)
        views = views.unflatten(0, (-1, LAYERS)) / 255  # type: ignore[no-untyped-call]
        tint = torch.stack([draws.between(0.85, 1.15) for _ in range(3)], 2)
        return (views * tint * draws.between(0.65, 1.15)[:, :, None]).clamp(0, 1)  # type: ignore[no-any-return]
