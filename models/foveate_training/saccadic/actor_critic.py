"""The actor's loss: advantage actor-critic on whole batches of episodes.

    A = r + γ·V(t+1) − V(t)        ∇J = E[ Σ ∇log π(a | s) · A ]

A picture's reward depends far more on the scene than on the last saccade. So the critic is given
the last reward, and learns only how V differs from earning that same reward at every later step.
"""

import math
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.observer.saccadic.mosaic import MAP_SIDE
from foveate_training.dataset import LabelledPhotos
from foveate_training.devices import autocast, place
from foveate_training.optimiser import Optimiser
from foveate_training.saccadic.actor import Actor, Critic
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.convlstm_objective import Reconstruction
from foveate_training.saccadic.rewards import Reward
from foveate_training.saccadic.sensor import cell_map

DISCOUNT = 0.98
VISITED = math.log(1e-12)
"""Added to the logit of a cell that has been the fovea."""
ENTROPY = 0.04
"""The weight of the entropy bonus, beside advantages whose standard deviation is 1."""
HISTORY = 20_000


class Environment(Protocol):
    """A batch of episodes."""

    def reset(self) -> None: ...

    def step(self, foveae: Tensor) -> tuple[Tensor, Tensor]:
        """The N×3×28×28 states and N rewards, after a glimpse at each of these cells."""


class PhotoEnvironment:
    """Episodes on photographs, through the sparse sensor and a frozen ConvLSTM."""

    def __init__(
        self, data: LabelledPhotos, network: ConvLSTM, reward: Reward, grid: int, periphery: float
    ) -> None:
        self._data, self._reward, self._periphery = data, reward, periphery
        self._reconstruction = Reconstruction(network)
        along = torch.arange(data.photos.size, device=data.photos.device)
        self._cells = cell_map(along[:, None], along, len(along), grid)

    @torch.no_grad()
    def reset(self) -> None:
        self._scenes, self._labels = self._data.draw()
        self._reconstruction.begin(self._scenes, self._cells, self._periphery)

    @torch.no_grad()
    def step(self, foveae: Tensor) -> tuple[Tensor, Tensor]:
        _, pictures = self._reconstruction.look(foveae)
        state = F.adaptive_avg_pool2d(self._reconstruction.state[-2].float(), MAP_SIDE)
        return state, self._reward(pictures.clamp(0, 255), self._scenes, self._labels)


class ActorCriticObjective:
    """`history` holds each recent update's mean last reward, oldest first, after any NaNs."""

    def __init__(
        self, actor: Actor, env: Environment, batch: int, glimpses: int, device: torch.device
    ) -> None:
        self._actor, self._critic = actor, Critic(facts=4, width=actor.width)
        self.network = place(nn.ModuleDict({"actor": actor, "critic": self._critic}), device)
        self.optimiser = Optimiser(self.network, muon=False)
        self.history = torch.full((HISTORY,), math.nan, device=device)
        self.network.register_buffer("history", self.history)
        self._env, self._batch, self._saccades = env, batch, glimpses - 1
        self._cells = torch.arange(actor.grid**2, device=device)
        left = torch.arange(self._saccades, 0, -1, device=device)[:, None]
        self._horizon = (1 - DISCOUNT**left) / (1 - DISCOUNT)

    def loss(self) -> Tensor:
        planes, chosen, entropies, rewards = self._play()
        self.history.copy_(torch.cat((self.history[1:], rewards[-1].mean()[None])))
        before, after = rewards[:-1], rewards[1:]
        unit = (after - before).std() + 1e-6  # rewards of any scale give the same gradients
        standing = (before - before.mean()) / (before.std() + 1e-6)
        time = (self._horizon / self._saccades).expand_as(before)
        facts = torch.stack((standing, standing.abs(), time, standing * time), -1)
        with autocast(self._cells.device):
            gains = self._critic(planes, facts.flatten(0, 1)).view_as(before)
        values = self._horizon * (before + unit * gains)
        advantages = after + DISCOUNT * F.pad(values[1:].detach(), (0, 0, 0, 1)) - values
        critic_loss: Tensor = (advantages / (unit * self._horizon)).square().mean()
        centred = (advantages - advantages.mean(1, keepdim=True)).detach()
        weights = centred / (centred.std(1, keepdim=True) + 1e-8)
        gain: Tensor = (chosen * weights).mean() + ENTROPY * entropies.mean()
        return critic_loss - gain

    def _play(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each saccade's planes, log-probability and entropy, and each glimpse's reward."""
        self._env.reset()
        foveae = torch.randint(len(self._cells), (self._batch,), device=self._cells.device)
        visited = (foveae[:, None] == self._cells).float()
        state, reward = self._env.step(foveae)
        planes, chosen, entropies, rewards = [], [], [], [reward]
        for _ in range(self._saccades):
            planes.append(self._actor.planes(state, visited))
            with autocast(self._cells.device):
                logits = self._actor(state, visited)
            logs = (logits + VISITED * visited).log_softmax(1)
            gumbel = -(-torch.rand_like(logs).clamp(min=1e-20).log()).log()
            foveae = (logs.detach() + gumbel).argmax(1)
            picked = (foveae[:, None] == self._cells).float()
            chosen.append((logs * picked).sum(1))
            entropies.append(-(logs.exp() * logs).sum(1))
            visited = torch.maximum(visited, picked)
            state, reward = self._env.step(foveae)
            rewards.append(reward)
        return torch.cat(planes), torch.stack(chosen), torch.stack(entropies), torch.stack(rewards)
