"""What both networks learn from: photographs, teachers, and the product's own loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.camera.fovea import Fovea
from foveate.observer.canvas import Canvas
from foveate.observer.foveated import FoveatedGaze
from foveate.observer.gaze import Brief
from foveate.observer.models import Models
from foveate.observer.policies import Policy
from foveate.options import MIN_BUDGET, allowance
from foveate_training.photos import Photos
from foveate_training.teachers import Teacher

USUAL_BUDGET, BUDGET_SPREAD = 0.105, 0.75
"""Budgets are drawn log-normally: the median, and the standard deviation of the log."""
NOISY, SHAKEN, STEERED = 0.13, 0.06, 0.03
"""The shares of episodes with read noise, with camera shake, and with foveae placed by hand."""


@dataclass(frozen=True)
class Classroom:
    photos: Photos
    teachers: Sequence[Teacher]
    random: np.random.Generator

    def teacher(self) -> Teacher:
        """One teacher a step: as cheap as one, and the networks cannot play to any one's quirks."""
        return self.teachers[int(self.random.integers(len(self.teachers)))]

    def side(self, wanted: int) -> int:
        """Crops save time, but a teacher with a fixed input must see whole photographs."""
        whole = any(teacher.side for teacher in self.teachers)
        return self.photos.size if whole else min(wanted, self.photos.size)

    def budget(self) -> float:
        budget = USUAL_BUDGET * math.exp(BUDGET_SPREAD * self.random.normal())
        return min(max(budget, MIN_BUDGET), 0.95)

    def look(self, scene: Picture, policy: Policy) -> Canvas:
        """The canvas at the end of an episode, with a random budget and camera."""
        noise = self.random.uniform(0.8, 3.3) * (self.random.random() < NOISY)
        shake = int(self.random.random() < SHAKEN)
        camera = Camera(scene, noise, shake, int(self.random.integers(2**31)))
        samples = allowance(self.budget(), camera.height, camera.width)
        gaze = FoveatedGaze(Brief(camera.height, camera.width, samples, 0, Models(), policy))
        steered = self.random.random() < STEERED
        for readout in (
            map(gaze.readout_at, self._foveae(scene)) if steered else gaze.readouts(samples)
        ):
            gaze.absorb(camera.read(readout))
        return gaze.canvas

    def _foveae(self, scene: Picture) -> list[Fovea]:
        side, count = len(scene), self.random.integers(1, 4)
        return [Fovea(*self.random.uniform((0, 0, 6), (side, side, 24))) for _ in range(count)]
