"""Choosing where to look, as a Gymnasium environment.

gymnasium.make("foveate.gym:Saccade-v0", images=["photo.jpg"])
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.camera.superpixels import Fovea
from foveate.episode import pair
from foveate.errors import OptionError, needs
from foveate.evaluation.fidelity import ssim
from foveate.images import ImageSource
from foveate.images.folders import find_images
from foveate.observer.observer import Observer
from foveate.observer.presets import find_preset
from foveate.options import Options, takes_options
from foveate.tasks.classifiers import Classifier, ClassifierSource, load_classifier
from foveate.tasks.conventions import with_normalisation

with needs("gym", "The Gymnasium environment"):
    import gymnasium

MIN_PLACE = 8
"""The least side of a place on the grid, in pixels: the sensors tell no finer ones apart."""


class SaccadeEnv(gymnasium.Env[Picture, np.int64]):
    """An episode is one scene. The first fovea is random, and the agent places `saccades` more.

    An action is a place on a `grid` × `grid` division of the scene, in row order. The observation
    is the reconstruction so far. The reward is the rise in its score: its SSIM or, with a
    `classifier`, the probability of the scene's label. Without `labels`, that is the
    classifier's answer on the scene itself. `preset` picks the sensor and the reconstructor.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    @takes_options(without=["budget", "seed", "policy"])
    def __init__(
        self,
        images: Sequence[ImageSource] | str | os.PathLike[str],
        options: Options,
        *,
        grid: int = 7,
        saccades: int = 4,
        classifier: ClassifierSource | None = None,
        labels: Sequence[int] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.images = find_images(Path(images)) if isinstance(images, str | os.PathLike) else images
        self.classifier = None
        if classifier is not None:
            self.classifier = with_normalisation(load_classifier(classifier, options.size))
        self.size = options.size or (self.classifier or Classifier).size
        self.options = replace(options, size=None if self.classifier else self.size)
        self.grid, self.saccades, self.labels = grid, saccades, labels
        self.render_mode = render_mode
        self._check()
        self.action_space = gymnasium.spaces.Discrete(grid * grid)
        self.observation_space = gymnasium.spaces.Box(0, 255, (self.size, self.size, 3), np.uint8)
        self._path: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Picture, dict[str, Any]]:
        """`options` may fix the `image`, by its index, and the `first` fovea, as an action."""
        super().reset(seed=seed)
        draws = self.np_random.integers([len(self.images), self.grid**2, 2**32])
        index, first, seed = draws.tolist()
        chosen = {"image": index, "first": first} | (options or {})
        self._index = chosen["image"]
        scene = load_scene(self.images[self._index], self.options)
        self._scene = self.classifier.frame(scene) if self.classifier else scene
        if self.labels is not None:
            self._label = int(self.labels[self._index])
        elif self.classifier:
            self._label = self.classifier.answers([self._scene])[0].value
        self._camera, self._observer = pair(self._scene, Observer, replace(self.options, seed=seed))
        self._path = []
        self._look(chosen["first"])
        return self._picture.copy(), self._info()

    def step(self, action: np.int64 | int) -> tuple[Picture, float, bool, bool, dict[str, Any]]:
        """A masked action is allowed, but it pays for samples that the observer already has."""
        if not 0 < len(self._path) <= self.saccades:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset()")
        before = self._score
        self._look(action)
        ended = len(self._path) > self.saccades
        return self._picture.copy(), self._score - before, ended, False, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each place that has not had the fovea."""
        return np.isin(np.arange(self.grid**2), self._path, invert=True)

    def render(self) -> Any:
        """The scene with the foveae so far, beside the reconstruction."""
        if self.render_mode is None:
            return None
        pen = ImageDraw.Draw(marked := Image.fromarray(self._scene))
        foveae = [self._fovea(place) for place in self._path]
        pen.line([(fovea.x, fovea.y) for fovea in foveae], "white")
        for fovea in foveae:
            colour = "yellow" if fovea is foveae[-1] else "white"
            pen.circle((fovea.x, fovea.y), fovea.radius, outline=colour, width=2)
        return np.hstack((np.asarray(marked), self._picture))

    def _look(self, place: np.int64 | int) -> None:
        if not self.action_space.contains(place):
            raise OptionError(f"an action is a place from 0 to {self.grid**2 - 1}, got {place!r}")
        self._observer.see(self._camera.read(self._observer.readout_at(self._fovea(int(place)))))
        self._path.append(int(place))
        self._picture = self._observer.reconstruct()
        self._score = (
            self.classifier.confidence(self._picture, self._label)
            if self.classifier
            else ssim(self._picture, self._scene)
        )

    def _fovea(self, place: int) -> Fovea:
        side, (row, column) = self.size / self.grid, divmod(place, self.grid)
        return Fovea((column + 0.5) * side, (row + 0.5) * side, side / 2)

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": self.action_masks().astype(np.int8),
            "image": self._index,
            "pixels_read": self._camera.ledger.pixels_read,
            "score": self._score,
        }

    def _check(self) -> None:
        find_preset(self.options.preset, self.options.camera)
        if not len(self.images):
            raise OptionError("expected one image or more")
        if not 2 <= self.grid <= self.size // MIN_PLACE:
            raise OptionError(
                f"grid must be 2 or more, with {MIN_PLACE} pixels or more to a place, "
                f"got {self.grid} on a side of {self.size}"
            )
        if not 1 <= self.saccades < self.grid**2:
            raise OptionError(f"saccades must be 1 to {self.grid**2 - 1}, got {self.saccades}")
        if self.labels is not None and not (
            self.classifier and len(self.labels) == len(self.images)
        ):
            raise OptionError("labels need a classifier, and there must be one for each image")
        if self.classifier and self.classifier.shape != (self.size, self.size):
            raise OptionError(
                f"size is {self.size}, but the classifier's is {self.classifier.shape}"
            )
        if self.render_mode not in (None, *self.metadata["render_modes"]):
            raise OptionError(f"render_mode must be 'rgb_array' or None, got {self.render_mode!r}")


gymnasium.register("Saccade-v0", "foveate.gym:SaccadeEnv")
