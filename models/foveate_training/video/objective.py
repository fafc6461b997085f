"""The video network's loss, on frames that its own plans read.

Many episodes take turns, and recent frames are drawn again, since steps that all follow one episode
would learn that episode. No gradient passes between frames: the state that the network hands on is
its estimate of its own error, which has a true value to learn from.
"""

from collections import deque
from itertools import cycle, islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.observer.video.planning import BANDS
from foveate_training.optimiser import Optimiser
from foveate_training.video.episodes import Example, episodes, products
from foveate_training.video.network import LEVEL, LOG_UNIT, VideoNet
from foveate_training.video.scenes import Footage

EPISODES, FRESH, BATCH, KEPT = 64, 4, 10, 512
"""The episodes that take turns; a step's new frames and all its frames; the frames to draw from."""
SURPRISE = 50
"""The most by which an error counts as larger than its estimate, so that none swamps a batch."""


class VideoObjective:
    def __init__(self, network: VideoNet, footage: Footage, seed: int) -> None:
        self.network, self.optimiser = network, Optimiser(network, decay=0.02)
        self._random = np.random.default_rng(seed)
        self._turns = cycle(
            [episodes(network, footage, each) for each in self._random.spawn(EPISODES)]
        )
        self._examples: deque[Example] = deque(maxlen=KEPT)

    def loss(self) -> Tensor:
        self._examples.extend(map(next, islice(self._turns, FRESH)))
        drawn = [self._examples[n] for n in self._random.integers(len(self._examples), size=BATCH)]
        inputs, truth, sources, seen, errors = zip(*drawn, strict=True)
        outputs = self.network(*map(torch.cat, zip(*inputs, strict=True)))
        wrong = [
            found - torch.cat(true)
            for found, true in zip(outputs[:2], zip(*truth, strict=True), strict=True)
        ]
        # A logarithm, as PSNR is, so that an easy episode counts as much as a hard one.
        squares = wrong[0].square().mean((1, 2, 3)) + wrong[1].square().mean((1, 2, 3))
        picture: Tensor = (squares * LEVEL**-2 + 4).log().mean()

        with torch.no_grad():
            left = products(self.network, wrong, wrong)
        doubt = (LOG_UNIT * outputs.state[..., :BANDS]).clamp(-8, 14).exp()
        forecast = F.grid_sample(
            outputs.forecast.permute(0, 3, 1, 2), torch.cat(sources), "bilinear", "border", False
        ).permute(0, 2, 3, 1)
        foresight = (_forecast_loss(forecast, torch.cat(errors)) * torch.cat(seen))[..., 1:].mean()
        return picture + 0.05 * _deviance(doubt, left).mean() + 0.15 * foresight


def _deviance(expected: Tensor, squares: Tensor) -> Tensor:
    """It is least where `expected` is the mean of the `squares`."""
    return torch.minimum(squares + 0.3, SURPRISE * expected.detach()) / expected + expected.log()


def _forecast_loss(forecast: Tensor, errors: Tensor) -> Tensor:
    expected, lasting = torch.split(forecast, BANDS, -1)
    now, before, both = torch.split(errors, BANDS, -1)
    share, scale = (lasting + 1e-6).sqrt(), expected.detach() + (now + before) / 4
    return _deviance(expected, now) + (share * (share * before - 2 * both) / scale).clamp(-20, 20)
