"""The policy's loss. A place's worth is the error that a periphery leaves × how much it matters.

A reward gives one noisy number an episode. One pass of a teacher, forward and back, gives a worth
for every place at once, so the policy learns from far fewer photographs than an actor-critic.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from foveate.camera.superpixels import CELL
from foveate.observer.saccadic.mosaic import MAP_SIDE
from foveate.observer.saccadic.unet import POLICY_SIDE
from foveate_training.dataset import uniform
from foveate_training.devices import autocast
from foveate_training.optimiser import Optimiser
from foveate_training.saccadic.sensor import random_reads
from foveate_training.saccadic.unet import Fill, SparsePolicyNet
from foveate_training.superpixel.policy_objective import deviance, sensitivities
from foveate_training.teachers import TeacherDataset

BATCH = {"cpu": 6, "cuda": 96}
EPISODES = 3
"""Episodes on each scene. They cost far less than its teacher's pass."""
LAST_PERIPHERY = 0.11
"""About the share of the periphery that a preset has read by its end."""
ERROR_SCALE = 12
"""Grey levels of error to one unit of worth, which makes a usual worth about 1."""


class SparsePolicyObjective:
    """Regression on random episodes of whole photographs, since a place's position says much."""

    def __init__(self, network: SparsePolicyNet, data: TeacherDataset) -> None:
        self.network, self._data, self._fill = network, data, Fill(levels=4).to(data.device)
        self.optimiser = Optimiser(network, decay=0.1)

    def loss(self) -> Tensor:
        photos = self._data.crops(BATCH[self._data.device.type], self._data.photos.size)
        maps = [sensitivities(*each.saliency(*part))[1] for each, part in self._data.split(photos)]
        scenes = F.interpolate(photos, POLICY_SIDE, mode="nearest-exact")
        importance = F.adaptive_avg_pool2d(torch.cat(maps), MAP_SIDE)
        worth = importance * (self._errors(scenes) + 1) / ERROR_SCALE
        scenes, worth = (each.repeat(EPISODES, 1, 1, 1) for each in (scenes, worth))
        read = random_reads(scenes, POLICY_SIDE, uniform(scenes, 0, 0.8))
        with autocast(scenes.device):
            (guess,) = self.network(scenes * read, read)
        return (deviance(guess, worth) * (1 - F.avg_pool2d(read.float(), CELL))).mean()

    def _errors(self, scenes: Tensor) -> Tensor:
        read = (torch.rand_like(scenes[:, :1]) < LAST_PERIPHERY).float()
        errors = scenes - self._fill(torch.cat((scenes * read, read), 1))
        return F.avg_pool2d(errors.square().mean(1, keepdim=True), CELL).sqrt()
