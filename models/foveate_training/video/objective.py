"""Training the video network in a closed loop: it sees only what its own plans read.

Episodes go on from one step to the next, so the network learns to live with an old memory, though
gradients reach back only a few frames.
"""

from collections.abc import Iterable
from itertools import cycle

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.camera.superpixels import CELL
from foveate.light import BAYER_SHARES
from foveate.observer.video.planning import COLOUR_EVERY, DEPTHS
from foveate_training.optimiser import Optimiser
from foveate_training.video.motion import carried, doubled, inside, places
from foveate_training.video.network import (
    LEVEL,
    Forecast,
    Memory,
    Prior,
    Reading,
    VideoNet,
    noise_of,
)
from foveate_training.video.scenes import Draws, Scenes
from foveate_training.video.sensor import BANDS, QUARTER, grown, halved, root

UNROLLED = 3
RESTART, CUT = 1 / 70, 1 / 250
"""The chance at each frame that an episode starts again, and that only its scene does."""
NOISY, BAYER = 0.2, 0.1
"""The shares of episodes with such a camera."""
SURPRISE = 50
"""The most by which an error counts as larger than its forecast, so that none swamps a batch."""


class VideoObjective:
    """The batches take turns, since steps that all follow one episode would learn that episode."""

    def __init__(self, network: VideoNet, batches: Iterable[Scenes]) -> None:
        self.network, self.optimiser = network, Optimiser(network, decay=0.02)
        self._batches = cycle([Episodes(network, scenes) for scenes in batches])

    def loss(self) -> Tensor:
        return next(self._batches).loss()


class Episodes:
    """A batch of scenes, each with its own camera and the network's memory of it."""

    def __init__(self, network: VideoNet, scenes: Scenes) -> None:
        self.network, self._scenes = network, scenes
        scene = scenes.render()[0]
        self._shares = torch.tensor(BAYER_SHARES, device=scene.device)[:, None, None]
        self._cameras = torch.rand(len(scene), 16, device=scene.device)
        self._age = torch.zeros_like(scene[:, :1, :1, :1]) - 1
        self._memory = Memory.empty(scene)
        self._clean, self._error = scene, torch.zeros_like(scene)
        self._worth = torch.ones_like(self._memory.known)

    def loss(self) -> Tensor:
        memory, forecast = Memory(*(each.clone() for each in self._memory)), None
        losses = []
        for _ in range(UNROLLED):
            memory, forecast, loss = self._frame(memory, forecast)
            losses.append(loss)
        for kept, each in zip(self._memory, memory, strict=True):
            kept.copy_(each.detach())
        return torch.stack(losses).mean()

    def _frame(self, memory: Memory, forecast: Forecast | None) -> tuple[Memory, Forecast, Tensor]:
        network, dice = self.network, torch.rand_like(self._age)
        restart = (dice < RESTART) | (self._age < 0)
        goes_on = ~restart & (dice > RESTART + CUT)
        self._scenes.advance(~goes_on)
        self._age.copy_((self._age + 1) * ~restart)
        self._cameras.copy_(
            torch.where(restart[..., 0, 0], torch.rand_like(self._cameras), self._cameras)
        )
        memory = Memory(*(each * ~restart for each in memory))
        clean, background, clip = self._scenes.render()
        scene, reading = self._expose(clean, clip, restart)

        prior = network.carry(memory, reading)
        memory, outlook = network.remember(memory, prior, reading)
        loss = _log_error(memory.picture, scene) + 0.3 * goes_on * self._flow_loss(prior, clean)
        loss = loss + 0.1 * ~clip * _log_error(memory.background, background)
        if forecast is not None:
            loss = loss + 0.25 * goes_on * self._forecast_loss(forecast, prior, reading, scene)
        forecast = network.forecast(outlook, memory.flow)
        with torch.no_grad():
            self._clean.copy_(clean)
            self._error.copy_(scene - memory.picture)
            self._worth.copy_(network.worth(forecast, memory, reading.noise, reading.depth * 0))
        return memory, forecast, loss.mean()

    @torch.no_grad()
    def _expose(self, clean: Tensor, clip: Tensor, restart: Tensor) -> tuple[Tensor, Reading]:
        """The scene, with the grain that footage has, and what the camera reads of it."""
        binning, draws = self.network.binning, Draws(self._cameras[:, None])
        speckle = torch.randn_like(clean[:, :1])
        blotches = doubled(doubled(torch.randn_like(halved(clean, 2))))
        grain = draws.between(-1, 1.5).relu() * (speckle + draws.between(0, 1.5) * blotches)
        scene = _rounded(clean + LEVEL * grain * ~clip)

        budget = torch.where(draws.chance(0.8), draws.scale(0.028, 0.09), draws.scale(0.018, 0.7))
        bayer, noisy, dim = draws.chance(BAYER), draws.chance(NOISY), draws.chance(0.7)
        noise = torch.cat((draws.scale(1, 40) * dim, draws.scale(0.5, 10) * ~dim), 1)
        noise = noise * noisy * LEVEL
        grey = bayer & (self._age % COLOUR_EVERY > 0)
        budget = torch.where(bayer & ~grey, budget.clamp(min=0.048) / 3, budget)

        depths = binning.band_depths
        worth = torch.where(restart, (-depths.sum(0) / 2).exp2(), self._worth)
        jitter = draws.between(0.05, 0.4) * torch.randn_like(worth)
        banned = ((depths[0] - depths[1]).abs() == DEPTHS - 1) | (bayer & (depths.amax(0) > 2))
        depth = self._choose(worth * jitter.exp(), banned, budget * CELL**2)

        light = scene.square()
        light = torch.where(grey, (light * self._shares).sum(1, keepdim=True), light)
        draw = torch.randn_like(scene)
        draw = binning(torch.where(grey, draw[:, :1], draw), depth)
        spread = (noise_of(noise, depth) * (6 - depth.sum(1, keepdim=True)).exp2()).sqrt()
        samples = _rounded(root(binning(light, depth)) + draw * grown(spread, CELL))
        return scene, Reading(samples, depth, noise, grey.float())

    def _choose(self, worth: Tensor, banned: Tensor, samples: Tensor) -> Tensor:
        """The depths that remove most error with this many `samples` a cell, roughly."""
        count, _, rows, columns = worth.shape
        gains = worth.view(count, DEPTHS, DEPTHS, rows, columns).cumsum(1).cumsum(2)
        gains = gains.view(count, BANDS, rows, columns).masked_fill(banned, -torch.inf)
        depths = self.network.binning.band_depths
        costs, log_price = depths.sum(0).exp2(), torch.zeros_like(samples) + 3
        for n in range(9):
            chosen = (gains - log_price.exp() * costs).argmax(1, keepdim=True)
            spent = costs.flatten()[chosen].mean((2, 3), keepdim=True)
            log_price = log_price + (spent - samples).sign() * 5 / 2**n
        return torch.cat((chosen // DEPTHS, chosen % DEPTHS), 1).float()

    def _flow_loss(self, prior: Prior, clean: Tensor) -> Tensor:
        """How badly the flow carries the last true frame to this one, and moves what is still."""
        before, now = (each.mean(1, keepdim=True) for each in (self._clean, clean))
        misfit = carried(before, grown(prior.flow, QUARTER), 1) - now
        misfit = halved(misfit.abs(), 2) + halved(misfit, 2).abs()
        misfit = _mean(misfit * inside(prior.flow, QUARTER))
        still = halved((before - now).abs(), 2) == 0
        return 2 * (misfit + LEVEL).log() + _mean(still * (1 + 10 * prior.flow.abs()).log())

    def _forecast_loss(
        self, forecast: Forecast, prior: Prior, reading: Reading, scene: Tensor
    ) -> Tensor:
        """The forecast is of the error that would be left if only the cells' means were read."""
        binning = self.network.binning
        with torch.no_grad():
            means = grown(root(halved(reading.samples.square(), 3)), CELL)
            coarsest = reading._replace(samples=means, depth=reading.depth * 0)
            now = binning.coefficients(scene - self.network.fuse(prior, coarsest).picture) / LEVEL
            # The nearest pixel, since blending would shrink the errors that it carries.
            grid = places(grown(prior.flow, QUARTER), 1).permute(0, 2, 3, 1)
            before = F.grid_sample(self._error, grid, "nearest", align_corners=False)
            before = binning.coefficients(before) / LEVEL
            error, old, both = map(binning.by_band, (now * now, before * before, now * before))
            expected = forecast.log_error.exp()
            error = torch.minimum(error + 0.01, SURPRISE * expected)
            scale = expected + (old + error) / 4
        size = error / forecast.log_error.exp() + forecast.log_error  # least at the mean
        lasting = forecast.persistence * (forecast.persistence * old - 2 * both) / scale
        return _mean((size + lasting.clamp(-20, 20))[:, 1:])


def _rounded(planes: Tensor) -> Tensor:
    return (planes.clamp(0, 1) / LEVEL).round() * LEVEL


def _mean(values: Tensor) -> Tensor:
    return values.mean((1, 2, 3), keepdim=True)


def _log_error(picture: Tensor, scene: Tensor) -> Tensor:
    """As PSNR is, so that an easy episode counts as much as a hard one."""
    return (_mean((picture - scene).square()) * LEVEL**-2 + 2).log()
